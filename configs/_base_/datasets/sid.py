_base_ = ["../loaders.py"]

train_dataloader = dict(
    dataset=dict(pairs=dict(type="SIDRaw", camera="Sony", splits=["train", "val"]))
)
# These three test scenes are misaligned.
test_dataloader = dict(
    dataset=dict(
        pairs=dict(type="SIDRaw", camera="Sony", splits="test", exclude="10034 10045 10172")
    )
)
