_base_ = ["sots_indoor.py"]

train_dataset = dict(
    type="FolderPairs",
    folder=["RESIDE/ITS_v2", "RESIDE/ITS/train"],
    degraded=["hazy", "ITS_haze"],
    clean=["clear", "gt", "ITS_clear"],
    source="ITS is part of RESIDE: https://sites.google.com/view/reside-dehaze-datasets.",
)
