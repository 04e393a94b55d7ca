_base_ = ["paper.py"]

train_cfg = dict(max_iters=10_000, val_interval=1000)
optim_wrapper = dict(
    optimizer=dict(_delete_=True, type="SOAP", lr=5e-3, weight_decay=0.02),
    clip_grad=dict(max_norm=1.0),
)
# A warm-up, then a straight line to zero at max_iters.
param_scheduler = [
    dict(type="LinearLR", by_epoch=False, start_factor=0.02, end=100),
    dict(type="LinearLR", by_epoch=False, start_factor=1.0, end_factor=0.0),
]
auto_scale_lr = dict(base_batch_size=12)

# The real-time network trains on whole images, at the size of its thumbnail. Two bases cannot set
# one key, so a recipe takes these up with train_dataloader = _base_._train_dataloader.
_train_dataloader = dict(
    batch_size=12,
    num_workers=0,
    dataset=dict(
        hold_out=0.04,
        crop=None,
        max_side=320,
        transforms=dict(
            _delete_=True,
            view=dict(type="RandomView", size=192),
            flip=dict(type="RandomFlip", upright=True),
        ),
    ),
)
_val_dataloader = dict(dataset=dict(max_pairs=200))
