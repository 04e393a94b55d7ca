# The shipped "paper" weights: the paper's model and losses, on a schedule for one CPU core.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/datasets/nyu_haze.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

_steps = 120_000

train_cfg = dict(max_iters=_steps, val_interval=4000)
train_dataloader = dict(num_workers=0, dataset=dict(crop=128, hold_out=0.04))
val_dataloader = dict(dataset=dict(max_pairs=24))
optim_wrapper = dict(
    optimizer=dict(_delete_=True, type="SOAP", lr=1e-3, weight_decay=0.01),
    clip_grad=dict(max_norm=1.0),
)
# A warm-up, a constant rate, and a straight line to zero over the last fifth.
param_scheduler = [
    dict(type="LinearLR", by_epoch=False, start_factor=0.02, end=200),
    dict(type="LinearLR", by_epoch=False, start_factor=1.0, end_factor=0.0, begin=_steps * 4 // 5),
]
