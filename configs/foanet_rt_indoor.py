# The shipped "indoor" weights: ITS-style haze on NYU Depth v2.
_base_ = [
    "_base_/models/foanet_rt.py",
    "_base_/datasets/nyu_haze.py",
    "_base_/schedules/realtime.py",
    "_base_/runtime.py",
]

train_dataloader = _base_._train_dataloader
train_dataloader.dataset.transforms.view.scale = (0.6, 1.0)
val_dataloader = _base_._val_dataloader

train_cfg = dict(max_iters=45_000, val_interval=2500)
optim_wrapper = dict(optimizer=dict(lr=4e-3))
