_base_ = ["reside_in.py", "sots_outdoor_scenes.py"]

train_dataloader = dict(
    dataset=dict(pairs=dict(folder="RESIDE-OUT/train", exclude=_base_._sots_outdoor_scenes))
)
test_dataloader = dict(dataset=dict(pairs=dict(folder="RESIDE-OUT/test")))
