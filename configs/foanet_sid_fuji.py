# Low light: See in the Dark's Fuji raw files.
_base_ = ["foanet_sid.py"]

train_dataloader = dict(dataset=dict(pairs=dict(camera="Fuji")))
test_dataloader = dict(dataset=dict(pairs=dict(camera="Fuji", exclude=None)))
