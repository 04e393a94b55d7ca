_base_ = ["../loaders.py"]

_layout = dict(
    type="FolderPairs",
    folder="NH?HAZE",
    scene=r"^\d+",
    source="NH-HAZE is from the NTIRE 2020 challenge: https://data.vision.ee.ethz.ch/cvl/ntire20/.",
)
train_dataloader = dict(dataset=dict(pairs=dict(_layout, exclude="51-55")))
test_dataloader = dict(dataset=dict(pairs=dict(_layout, only="51-55")))
