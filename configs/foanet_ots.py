# The paper's outdoor recipe: train on RESIDE OTS, test on SOTS outdoor.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/datasets/ots.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

train_dataloader = dict(dataset=dict(max_pairs=8000))
