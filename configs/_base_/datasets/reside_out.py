_base_ = ["reside_in.py", "sots_outdoor_scenes.py"]

train_dataset = dict(folder="RESIDE-OUT/train", exclude=_base_.sots_outdoor_scenes)
test_dataset = dict(folder="RESIDE-OUT/test")
