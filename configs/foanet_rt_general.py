# The shipped "general" weights: real and synthetic haze, on a schedule for one CPU core.
_base_ = [
    "_base_/models/foanet_rt_world.py",
    "_base_/datasets/world_haze.py",
    "_base_/schedules/realtime.py",
    "_base_/runtime.py",
]

_steps = 116_000

train_dataloader = _base_._train_dataloader
train_dataloader.update(batch_size=32)
train_dataloader.dataset.update(hold_out=0, max_side=400)
train_dataloader.dataset.transforms.update(
    view=dict(size=128, scale=(0.5, 1.0)),
    tone=dict(type="RandomTone", black=(0.0, 0.02)),
    sky=dict(type="RandomSky", add=0),
)
val_dataloader = _base_._val_dataloader
val_dataloader.dataset.update(max_pairs=None)

train_cfg = dict(max_iters=_steps, val_interval=2000)
optim_wrapper = dict(optimizer=dict(lr=3e-3, weight_decay=0.04))
auto_scale_lr = dict(base_batch_size=32)
# A warm-up, a constant rate, and a straight line to zero over the last three quarters.
param_scheduler = [
    dict(type="LinearLR", by_epoch=False, start_factor=0.02, end=100),
    dict(type="LinearLR", by_epoch=False, start_factor=1.0, end_factor=0.0, begin=_steps // 4),
]
custom_hooks = [dict(type="EMAHook", momentum=0.003)]
