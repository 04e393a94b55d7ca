# A small FOANet on synthetic blur, in minutes.
_base_ = [
    "../_base_/models/foanet_small.py",
    "../_base_/datasets/motion_blur.py",
    "../_base_/schedules/short.py",
    "../_base_/runtime.py",
]

train_cfg = dict(max_iters=2400, val_interval=800)
