# Low light: See in the Dark's Sony raw files, developed once and packed at 16 bits.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/datasets/sid.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

# 300 epochs of 2,099 pairs.
train_cfg = dict(max_iters=629_700, val_interval=2000)
val_dataloader = dict(dataset=dict(max_pairs=10))
