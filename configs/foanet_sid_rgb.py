# Low light: the RGB .npy copy of See in the Dark.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/datasets/sid_rgb.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

# 300 epochs of 2,099 pairs.
train_cfg = dict(max_iters=629_700, val_interval=2000)
