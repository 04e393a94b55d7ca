# RESIDE-OUT: the repacked OTS and SOTS outdoor.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/datasets/reside_out.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]

train_dataloader = dict(dataset=dict(max_pairs=8000))
