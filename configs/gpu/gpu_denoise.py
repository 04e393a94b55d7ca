# Continues a run of foanet_denoise on one GPU. Give it that run's result with --weights.
_base_ = ["../foanet_denoise.py"]

_steps = 15_000

model = dict(data_preprocessor=dict(type="ReplayPreprocessor", times=2))
train_dataloader = dict(batch_size=24, num_workers=2, dataset=dict(crop=112))
train_cfg = dict(max_iters=_steps)
optim_wrapper = dict(optimizer=dict(lr=2e-3, refresh=100))
param_scheduler = [_base_.param_scheduler[0], dict(_base_.param_scheduler[1], begin=_steps // 4)]
auto_scale_lr = dict(base_batch_size=24)
