_base_ = ["reside_in.py"]

train_dataloader = dict(dataset=dict(pairs=dict(folder="RESIDE-6K/train")))
test_dataloader = dict(dataset=dict(pairs=dict(folder="RESIDE-6K/test")))
