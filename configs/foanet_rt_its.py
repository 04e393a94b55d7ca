# The real-time model on all of RESIDE ITS, for one GPU.
_base_ = [
    "_base_/models/foanet_rt.py",
    "_base_/datasets/its.py",
    "_base_/schedules/realtime.py",
    "_base_/runtime.py",
]

train_cfg = dict(max_iters=200_000, val_interval=5000)
train_dataloader = dict(batch_size=64, num_workers=8)
optim_wrapper = dict(optimizer=dict(lr=3e-3))
default_hooks = dict(checkpoint=dict(interval=5000))
env_cfg = dict(cudnn_benchmark=True)
