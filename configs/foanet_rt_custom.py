# The real-time model on your own pairs; chosen when --weights names one.
_base_ = [
    "_base_/models/foanet_rt.py",
    "_base_/loaders.py",
    "_base_/schedules/realtime.py",
    "_base_/runtime.py",
]

train_dataloader = _base_._train_dataloader
val_dataloader = _base_._val_dataloader

train_cfg = dict(max_iters=2000, val_interval=200)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
