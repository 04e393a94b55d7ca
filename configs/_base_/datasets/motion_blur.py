_base_ = ["../loaders.py"]

_layout = dict(
    type="Photographs",
    degradation=dict(type="MotionBlur", length=(3, 15)),
    source="Any sharp photographs will do.",
)
train_dataloader = dict(dataset=dict(pairs=dict(_layout, folder="sharp/train")))
test_dataloader = dict(dataset=dict(pairs=dict(_layout, folder="sharp/test")))
