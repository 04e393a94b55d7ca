# The shipped "deblur" weights: camera shake and mild defocus, in 4 hours on one CPU core.
_base_ = [
    "_base_/models/foanet_multiscale.py",
    "_base_/datasets/camera_blur.py",
    "_base_/schedules/hours.py",
    "_base_/runtime.py",
]

_steps = 41_000

model = dict(
    network=dict(task="deblur", channels=[32, 64, 96], blocks=[0, 1, 2], stages=[1, 2]),
    losses=dict(psnr=dict(ceiling=32)),
)
train_cfg = dict(max_iters=_steps)
param_scheduler = [_base_._warm_up, dict(_base_._decay, begin=_steps // 3)]
auto_scale_lr = dict(base_batch_size=8)
