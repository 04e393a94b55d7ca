# Real noise: the PolyU crops, split by scene.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/datasets/polyu.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

# 300 epochs of 78 pairs.
train_cfg = dict(max_iters=23_400, val_interval=500)
