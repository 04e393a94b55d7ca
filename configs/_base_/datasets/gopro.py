# As published, in one folder for each sequence, or flat with the sequence leading each name.
layout = dict(
    type="FolderPairs",
    degraded=["blur", "input"],
    clean=["sharp", "target"],
    sequences=True,
    scene=r"^(.*)[/-]",
    source="GoPro is at https://seungjunnah.github.io/Datasets/gopro.",
)
train_dataset = dict(layout, folder="GoPro*/train")
test_dataset = dict(layout, folder="GoPro*/test")
