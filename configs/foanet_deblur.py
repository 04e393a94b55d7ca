# Deblurring: any folder of photographs, blurred with random motion kernels.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/datasets/motion_blur.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

train_cfg = dict(max_iters=300_000, val_interval=2000)
