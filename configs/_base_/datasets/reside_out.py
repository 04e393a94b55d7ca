_base_ = ["sots_outdoor_scenes.py"]

# Both sides have the same names, so the scene is the part before the first underscore.
layout = dict(
    type="FolderPairs",
    degraded=["hazy", "in"],
    clean="gt",
    scene=r"^[^_]+",
    source="The repacked RESIDE sets are linked from https://github.com/IDKiro/DehazeFormer.",
)
train_dataset = dict(layout, folder="RESIDE-OUT/train")
test_dataset = dict(layout, folder="RESIDE-OUT/test")
