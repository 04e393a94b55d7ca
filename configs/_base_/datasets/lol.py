_base_ = ["../loaders.py"]

_layout = dict(
    type="FolderPairs",
    degraded="low",
    clean="high",
    source="LOL is at https://daooshee.github.io/BMVC2018website/.",
)
train_dataloader = dict(
    dataset=dict(pairs=dict(_layout, folder=["LOL/our485", "LOLdataset/our485"]))
)
test_dataloader = dict(
    dataset=dict(pairs=dict(_layout, folder=["LOL/eval15", "LOLdataset/eval15"]))
)
