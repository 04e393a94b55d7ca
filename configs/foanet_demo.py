# What 'foanet demo' trains: a small FOANet, for about three minutes on two cores.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/loaders.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

model = dict(network=dict(channels=16, stages=3, backbone=dict(blocks=1)))

_hazed = dict(type="Photographs", degradation=dict(type="ITSHaze"), copies=4)
train_dataloader = dict(
    batch_size=4,
    num_workers=0,
    dataset=dict(
        pairs=dict(_hazed, folder="train"),
        crop=None,
        max_side=400,
        transforms=dict(
            view=dict(type="RandomView", size=96, scale=(0.4, 1.0)),
            tone=dict(type="RandomTone", tint=0.15),
        ),
    ),
)
test_dataloader = dict(dataset=dict(pairs=dict(_hazed, folder="test")))
train_cfg = dict(max_iters=1000, val_interval=250)
optim_wrapper = dict(optimizer=dict(lr=2e-3))
param_scheduler = dict(type="CosineAnnealingLR", eta_min=0.0, by_epoch=False)
auto_scale_lr = dict(base_batch_size=4)
default_hooks = dict(logger=dict(interval=100), checkpoint=dict(interval=500))
