# Real haze: O-HAZE, with its usual test scenes 41-45.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/datasets/ohaze.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

# 300 epochs of 40 pairs.
train_cfg = dict(max_iters=12_000, val_interval=500)
