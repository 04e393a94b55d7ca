# ITS-style haze on one GPU: a finer view, pretrained features and wider levels.
_base_ = ["../foanet_rt_indoor.py"]

_steps = 15_000

model = dict(
    network=dict(
        view=48, cell=4, channels=[48, 64, 64, 96], encoder=dict(type="MobileNetFeatures")
    ),
    data_preprocessor=dict(type="ReplayPreprocessor", times=3),
)
_tone = dict(exposure=(0.92, 1.08), gamma=(0.9, 1.1), black=(0, 0), saturation=(0.85, 1.1))
train_dataloader = dict(
    batch_size=24,
    num_workers=2,
    dataset=dict(transforms=dict(tone=dict(_tone, type="RandomTone", tint=0.02))),
)
train_cfg = dict(max_iters=_steps, val_interval=4000)
optim_wrapper = dict(optimizer=dict(lr=4e-3, weight_decay=0.08, refresh=100))
param_scheduler = [_base_.param_scheduler[0], dict(_base_.param_scheduler[1], begin=_steps // 4)]
auto_scale_lr = dict(base_batch_size=24)
