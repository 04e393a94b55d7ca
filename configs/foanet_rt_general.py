# The shipped "general" weights: varied haze on indoor and outdoor photographs.
_base_ = [
    "_base_/models/foanet_rt.py",
    "_base_/datasets/varied_haze.py",
    "_base_/schedules/realtime.py",
    "_base_/runtime.py",
]

train_dataloader = _base_._train_dataloader
train_dataloader.dataset.transforms.update(
    view=dict(scale=(0.5, 1.0)), tone=dict(type="RandomTone"), sky=dict(type="RandomSky")
)
val_dataloader = _base_._val_dataloader

train_cfg = dict(max_iters=24_000)
optim_wrapper = dict(optimizer=dict(lr=2.5e-3))
