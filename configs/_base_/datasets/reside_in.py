_base_ = ["../loaders.py"]

# Both sides have the same names, so the scene is the part before the first underscore.
_layout = dict(
    type="FolderPairs",
    degraded=["hazy", "in"],
    clean="gt",
    scene=r"^[^_]+",
    source="The repacked RESIDE sets are linked from https://github.com/IDKiro/DehazeFormer.",
)
train_dataloader = dict(dataset=dict(pairs=dict(_layout, folder="RESIDE-IN/train")))
test_dataloader = dict(dataset=dict(pairs=dict(_layout, folder="RESIDE-IN/test")))
