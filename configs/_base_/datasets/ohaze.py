layout = dict(
    type="FolderPairs",
    folder="*O-HAZ*",
    scene=r"^\d+",
    source="O-HAZE is from the NTIRE 2018 challenge: https://data.vision.ee.ethz.ch/cvl/ntire18/.",
)
train_dataset = dict(layout, exclude="41-45")
test_dataset = dict(layout, only="41-45")
