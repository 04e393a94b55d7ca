_base_ = ["reside_in.py"]

train_dataset = dict(folder="RESIDE-6K/train")
test_dataset = dict(folder="RESIDE-6K/test")
