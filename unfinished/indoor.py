# A trial for the "indoor" weights: "general", trained further on ITS-style haze on NYU Depth v2.
_base_ = [
    "../configs/_base_/models/foanet_rt_world.py",
    "../configs/_base_/datasets/nyu_haze.py",
    "../configs/_base_/schedules/realtime.py",
    "../configs/_base_/runtime.py",
]

_steps = 20_000

model = dict(
    weights="general",
    network=dict(mirror=True, skips_borders=False),
    losses=dict(psnr=dict(ceiling=40)),
)

train_dataloader = _base_._train_dataloader
train_dataloader.update(batch_size=24)
train_dataloader.dataset.transforms.update(
    view=dict(size=128, scale=(0.6, 1.0)),
    tone=dict(
        type="RandomTone",
        exposure=(0.92, 1.08),
        gamma=(0.9, 1.1),
        black=(0, 0),
        saturation=(0.85, 1.1),
        tint=0.02,
    ),
)
val_dataloader = _base_._val_dataloader

train_cfg = dict(max_iters=_steps, val_interval=2500)
optim_wrapper = dict(optimizer=dict(lr=2.5e-3, weight_decay=0.06))
auto_scale_lr = dict(base_batch_size=24)
