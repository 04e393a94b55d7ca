# A small FOANet on dense synthetic haze, for comparing losses.
_base_ = [
    "../_base_/models/foanet_small.py",
    "../_base_/loaders.py",
    "../_base_/schedules/short.py",
    "../_base_/runtime.py",
]

_dense = dict(
    type="Photographs",
    folder="NYU/images",
    depth_folder="NYU/depth",
    border=10,
    scene_size=10,
    degradation=dict(type="ITSHaze", beta=(2.0, 3.5), airlight=(0.6, 0.9)),
)
train_dataloader = _base_._train_dataloader
train_dataloader.dataset.update(
    pairs=dict(_dense, only="0-399"),
    crop=None,
    max_side=128,
    transforms=dict(flip=dict(upright=True), view=dict(type="RandomView", size=48)),
)
val_dataloader = _base_._val_dataloader
test_dataloader = dict(
    dataset=dict(pairs=dict(_dense, only="1000 1040 1080 1120 1160 1200 1240 1280 1320 1360"))
)

train_cfg = dict(max_iters=1000, val_interval=1000)
