_base_ = ["../loaders.py"]

train_dataloader = dict(dataset=dict(pairs=dict(type="SIDArrays", test=False)))
test_dataloader = dict(dataset=dict(pairs=dict(type="SIDArrays", test=True)))
