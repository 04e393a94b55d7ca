# The real-time network trains on whole images, at the size of its thumbnail.
train_cfg = dict(max_iters=10_000, val_interval=1000)
val_cfg = dict(fraction=0.04, max_pairs=200)
train_dataloader = dict(
    batch_size=12,
    num_workers=0,
    crop=None,
    max_side=320,
    storage="raw",
    transforms=dict(
        view=dict(type="RandomView", size=192),
        flip=dict(type="RandomFlip", upright=True),
    ),
)
optim_wrapper = dict(
    optimizer=dict(type="SOAP", lr=5e-3, weight_decay=0.02),
    clip_grad=dict(max_norm=1.0),
)
# A warm-up, then a straight line to zero at max_iters.
param_scheduler = [
    dict(type="LinearLR", start_factor=0.02, end=100),
    dict(type="LinearLR", start_factor=1.0, end_factor=0.0),
]
