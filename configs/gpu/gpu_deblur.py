# Camera shake and mild defocus on one GPU: a wider network, on larger crops.
_base_ = ["../foanet_deblur_fast.py"]

_steps = 15_000

model = dict(
    network=dict(channels=[48, 96, 128]), data_preprocessor=dict(type="ReplayPreprocessor", times=4)
)
train_dataloader = dict(batch_size=24, num_workers=2, dataset=dict(crop=128))
train_cfg = dict(max_iters=_steps)
optim_wrapper = dict(amp=True, optimizer=dict(lr=2e-3, refresh=100))
param_scheduler = [_base_.param_scheduler[0], dict(_base_.param_scheduler[1], begin=_steps // 4)]
auto_scale_lr = dict(base_batch_size=24)
