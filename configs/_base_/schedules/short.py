# Minutes on one core: shows that a task learns, not how well it can be done.
_base_ = ["paper.py"]

train_cfg = dict(max_iters=1200, val_interval=400)
optim_wrapper = dict(
    optimizer=dict(_delete_=True, type="SOAP", lr=3e-3), clip_grad=dict(max_norm=1.0)
)
param_scheduler = [
    dict(type="LinearLR", by_epoch=False, start_factor=0.02, end=30),
    dict(type="LinearLR", by_epoch=False, start_factor=1.0, end_factor=0.0),
]
auto_scale_lr = dict(base_batch_size=4)

# Two bases cannot set one key, so a recipe takes these up with
# train_dataloader = _base_._train_dataloader.
_train_dataloader = dict(
    batch_size=4, num_workers=0, dataset=dict(crop=64, transforms=dict(flip=dict(upright=False)))
)
_val_dataloader = dict(dataset=dict(max_pairs=12))
