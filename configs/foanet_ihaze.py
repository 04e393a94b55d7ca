# Real haze: I-HAZE, with its usual test scenes 31-35.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/datasets/ihaze.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

# 300 epochs of 25 pairs.
train_cfg = dict(max_iters=7_500, val_interval=500)
