_base_ = ["sots_outdoor.py", "sots_outdoor_scenes.py"]

train_dataset = dict(
    type="FolderPairs",
    folder=["RESIDE/OTS_BETA", "RESIDE/OTS_ALPHA", "RESIDE/OTS"],
    exclude=_base_.sots_outdoor_scenes,
    source="OTS is part of RESIDE: https://sites.google.com/view/reside-dehaze-datasets.",
)
