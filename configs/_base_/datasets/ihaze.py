_base_ = ["../loaders.py"]

_layout = dict(
    type="FolderPairs",
    folder="*I-HAZ*",
    scene=r"^\d+",
    source="I-HAZE is from the NTIRE 2018 challenge: https://data.vision.ee.ethz.ch/cvl/ntire18/.",
)
train_dataloader = dict(dataset=dict(pairs=dict(_layout, exclude="31-35")))
test_dataloader = dict(dataset=dict(pairs=dict(_layout, only="31-35")))
