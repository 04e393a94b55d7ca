_base_ = ["../loaders.py"]

_layout = dict(
    type="FolderPairs",
    folder="*O-HAZ*",
    scene=r"^\d+",
    source="O-HAZE is from the NTIRE 2018 challenge: https://data.vision.ee.ethz.ch/cvl/ntire18/.",
)
train_dataloader = dict(dataset=dict(pairs=dict(_layout, exclude="41-45")))
test_dataloader = dict(dataset=dict(pairs=dict(_layout, only="41-45")))
