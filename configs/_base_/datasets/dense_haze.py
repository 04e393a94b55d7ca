_base_ = ["../loaders.py"]

_layout = dict(
    type="FolderPairs",
    folder=["Dense?Haze", "Dense?Haze?NTIRE19"],
    scene=r"^\d+",
    source="Dense-Haze is from the NTIRE 2019 challenge: https://data.vision.ee.ethz.ch/cvl/ntire19/.",
)
train_dataloader = dict(dataset=dict(pairs=dict(_layout, exclude="51-55")))
test_dataloader = dict(dataset=dict(pairs=dict(_layout, only="51-55")))
