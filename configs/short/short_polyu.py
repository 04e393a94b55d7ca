# A small FOANet on PolyU, in minutes.
_base_ = [
    "../_base_/models/foanet_small.py",
    "../_base_/datasets/polyu.py",
    "../_base_/schedules/short.py",
    "../_base_/runtime.py",
]

train_dataloader = _base_._train_dataloader
val_dataloader = _base_._val_dataloader
