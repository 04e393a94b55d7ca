# Minutes on one core: shows that a task learns, not how well it can be done.
train_cfg = dict(max_iters=1200, val_interval=400)
val_cfg = dict(fraction=1 / 16, max_pairs=12)
train_dataloader = dict(
    batch_size=4,
    num_workers=0,
    crop=64,
    transforms=dict(flip=dict(type="RandomFlip")),
)
optim_wrapper = dict(optimizer=dict(type="SOAP", lr=3e-3), clip_grad=dict(max_norm=1.0))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.02, end=30),
    dict(type="LinearLR", start_factor=1.0, end_factor=0.0),
]
