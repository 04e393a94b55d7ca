# RESIDE-6K: 6,000 indoor and outdoor pairs, and 1,000 to test.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/datasets/reside_6k.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

# 300 epochs of 6,000 pairs.
train_cfg = dict(max_iters=1_800_000, val_interval=6000)
