# Continues a run of foanet_paper on one GPU. Give it that run's result with --weights.
_base_ = ["../foanet_paper.py"]

_steps = 15_000

train_dataloader = dict(batch_size=12, num_workers=1)
train_cfg = dict(max_iters=_steps)
optim_wrapper = dict(optimizer=dict(lr=1.5e-3, refresh=20))
param_scheduler = [_base_.param_scheduler[0], dict(_base_.param_scheduler[1], begin=_steps // 4)]
auto_scale_lr = dict(base_batch_size=12)
