_base_ = ["sots_indoor.py"]

# ITS-style haze, made on the fly. The images from 1399 on are the SOTS indoor test scenes, and
# images with neighbouring numbers often show the same room.
_train = dict(
    type="Photographs",
    folder="NYU/images",
    depth_folder="NYU/depth",
    border=10,
    only="0-1389",
    scene_size=10,
    copies=2,
    degradation=dict(type="ITSHaze"),
    source="NYU Depth v2 is at https://cs.nyu.edu/~fergus/datasets/nyu_depth_v2.html.",
)
train_dataloader = dict(dataset=dict(pairs=_train))
