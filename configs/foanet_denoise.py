# The shipped "denoise" weights: blind denoising of camera JPEGs, learnt from synthetic noise.
_base_ = [
    "_base_/models/foanet_multiscale.py",
    "_base_/datasets/camera_noise.py",
    "_base_/schedules/hours.py",
    "_base_/runtime.py",
]

_steps = 120_000

model = dict(network=dict(task="denoise"))
train_cfg = dict(max_iters=_steps)
param_scheduler = [_base_._warm_up, dict(_base_._decay, begin=_steps * 4 // 5)]
auto_scale_lr = dict(base_batch_size=6)
