# The real-time model on all of RESIDE ITS, for one GPU.
_base_ = [
    "_base_/models/foanet_rt.py",
    "_base_/datasets/its.py",
    "_base_/schedules/realtime_gpu.py",
    "_base_/runtime.py",
]

train_dataloader = _base_._train_dataloader
val_dataloader = _base_._val_dataloader

default_hooks = dict(checkpoint=dict(interval=5000))
