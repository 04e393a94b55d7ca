layout = dict(
    type="FolderPairs",
    degraded="low",
    clean="high",
    source="LOL is at https://daooshee.github.io/BMVC2018website/.",
)
train_dataset = dict(layout, folder=["LOL/our485", "LOLdataset/our485"])
test_dataset = dict(layout, folder=["LOL/eval15", "LOLdataset/eval15"])
