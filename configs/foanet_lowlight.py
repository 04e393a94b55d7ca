# The shipped "lowlight" weights: an exposure from the whole picture, then denoising.
_base_ = [
    "_base_/models/foanet_multiscale.py",
    "_base_/datasets/darkness.py",
    "_base_/schedules/hours.py",
    "_base_/runtime.py",
]

_steps = 62_000

_exposure = dict(
    type="RealTimeFOANet",
    view=16,
    cell=4,
    channels=[32, 48, 64],
    blocks=[0, 1, 1],
    stages=[1, 1, 2],
    viewer=dict(type="RelativeViewer"),
    head=dict(type="ExposureHead"),
)
model = dict(
    network=dict(
        _delete_=True,
        type="Cascade",
        task="lowlight",
        networks=dict(exposure=_exposure, detail=_base_.model.network),
    ),
    losses=dict(psnr=dict(ceiling=35)),
)
train_cfg = dict(max_iters=_steps)
param_scheduler = [_base_._warm_up, dict(_base_._decay, begin=28_000)]
auto_scale_lr = dict(base_batch_size=12)
