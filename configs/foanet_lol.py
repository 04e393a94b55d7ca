# Low light: LOL.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/datasets/lol.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

# 300 epochs of 485 pairs.
train_cfg = dict(max_iters=145_500, val_interval=500)
