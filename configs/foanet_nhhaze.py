# Real haze: NH-HAZE, with its usual test scenes 51-55.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/datasets/nhhaze.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

# 300 epochs of 50 pairs.
train_cfg = dict(max_iters=15_000, val_interval=500)
