_base_ = ["sots_outdoor.py"]

_where = "docs/models.md lists the photographs and their terms."

_train = dict(
    type="Mixture",
    datasets=dict(
        rooms=dict(
            type="Photographs",
            folder="NYU/images",
            depth_folder="NYU/depth",
            border=10,
            only="0-1389",
            scene_size=10,
            degradation=dict(
                type="VariedHaze",
                even=0.55,
                fog=0.1,
                smoke=0.23,
                beta=(0.5, 1.8),
                airlight=(0.7, 1.0),
            ),
            source=_where,
        ),
        outdoor=dict(
            type="Photographs",
            folder="photos/outdoor",
            degradation=dict(type="VariedHaze", beta=(0.2, 1.6)),
            source=_where,
        ),
        other=dict(
            type="Photographs",
            folder="photos/other",
            degradation=dict(type="VariedHaze", beta=(0.2, 1.6)),
            source=_where,
        ),
        # Dense-Haze's training scenes 1, 13, 18, 39, 42 and 44, reduced to 320 pixels.
        real=dict(type="FolderPairs", folder="Dense-Haze-320px", exclude="51-55", source=_where),
    ),
    repeats=dict(outdoor=16, other=4, real=24),
)
train_dataloader = dict(dataset=dict(pairs=_train))
