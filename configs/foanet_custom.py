# The paper's model on your own pairs: foanet train --degraded A --clean B.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/loaders.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

train_cfg = dict(max_iters=20_000, val_interval=1000)
val_dataloader = dict(dataset=dict(max_pairs=20))
