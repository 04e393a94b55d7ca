_base_ = ["../loaders.py"]

# As published, in one folder for each sequence, or flat with the sequence leading each name.
_layout = dict(
    type="FolderPairs",
    degraded=["blur", "input"],
    clean=["sharp", "target"],
    sequences=True,
    scene=r"^(.*)[/-]",
    source="GoPro is at https://seungjunnah.github.io/Datasets/gopro.",
)
train_dataloader = dict(dataset=dict(pairs=dict(_layout, folder="GoPro*/train")))
test_dataloader = dict(dataset=dict(pairs=dict(_layout, folder="GoPro*/test")))
