# The paper's indoor recipe: train on RESIDE ITS, test on SOTS indoor.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/datasets/its.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

train_dataloader = dict(dataset=dict(max_pairs=8000))
