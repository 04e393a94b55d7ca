# Hours on one CPU core. A recipe adds max_iters, and the step at which the decay begins.
_base_ = ["paper.py"]

train_cfg = dict(val_interval=4000)
optim_wrapper = dict(
    optimizer=dict(_delete_=True, type="SOAP", lr=1.5e-3, weight_decay=0.01),
    clip_grad=dict(max_norm=1.0),
)


_warm_up = dict(type="LinearLR", by_epoch=False, start_factor=0.02, end=100)
_decay = dict(type="LinearLR", by_epoch=False, start_factor=1.0, end_factor=0.0)
