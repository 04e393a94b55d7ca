_base_ = ["sots_outdoor.py", "sots_outdoor_scenes.py"]

_train = dict(
    type="RESIDEPairs",
    folder=["RESIDE/OTS_BETA", "RESIDE/OTS_ALPHA", "RESIDE/OTS"],
    degraded=["hazy", "haze", "OTS"],
    clean=["clear", "gt", "clear_images"],
    exclude=_base_._sots_outdoor_scenes,
    source="OTS is part of RESIDE: https://sites.google.com/view/reside-dehaze-datasets.",
)
train_dataloader = dict(dataset=dict(pairs=_train))
