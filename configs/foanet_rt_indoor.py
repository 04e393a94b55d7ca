# The shipped "indoor" weights: ITS-style haze on NYU Depth v2.
_base_ = [
    "_base_/models/foanet_rt.py",
    "_base_/datasets/nyu_haze.py",
    "_base_/schedules/realtime.py",
    "_base_/runtime.py",
]

train_cfg = dict(max_iters=45_000, val_interval=2500)
optim_wrapper = dict(optimizer=dict(lr=4e-3))
train_dataloader = dict(transforms=dict(view=dict(scale=(0.6, 1.0))))
