# Low light: See in the Dark's Fuji raw files.
_base_ = ["foanet_sid.py"]

train_dataset = dict(camera="Fuji")
test_dataset = dict(camera="Fuji", exclude=None)
