# Continues a run of foanet_rt_general on one GPU. Give it that run's result with --weights.
_base_ = ["../foanet_rt_general.py"]

_steps = 15_000

model = dict(data_preprocessor=dict(type="ReplayPreprocessor", times=3))
train_dataloader = dict(batch_size=64, num_workers=4)
train_cfg = dict(max_iters=_steps, val_interval=4000)
optim_wrapper = dict(optimizer=dict(lr=3e-3, weight_decay=0.08, refresh=100))
param_scheduler = [_base_.param_scheduler[0], dict(_base_.param_scheduler[1], begin=_steps // 4)]
auto_scale_lr = dict(base_batch_size=64)
custom_hooks = []
