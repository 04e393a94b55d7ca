_base_ = ["sots_indoor.py"]

_train = dict(
    type="RESIDEPairs",
    folder=["RESIDE/ITS_v2", "RESIDE/ITS/train", "RESIDE/ITS"],
    degraded=["hazy", "ITS_haze"],
    clean=["clear", "gt", "ITS_clear"],
    source="ITS is part of RESIDE: https://sites.google.com/view/reside-dehaze-datasets.",
)
train_dataloader = dict(dataset=dict(pairs=_train))
