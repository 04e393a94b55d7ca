# Real motion blur: GoPro.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/datasets/gopro.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

# 300 epochs of 2,103 pairs.
train_cfg = dict(max_iters=630_900, val_interval=2000)
