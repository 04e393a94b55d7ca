_base_ = ["../loaders.py"]

_test = dict(
    type="FolderPairs",
    folder="RESIDE/SOTS/outdoor",
    source="SOTS is part of RESIDE: https://sites.google.com/view/reside-dehaze-datasets.",
)
test_dataloader = dict(dataset=dict(pairs=_test))
