layout = dict(
    type="FolderPairs",
    folder="NH?HAZE",
    scene=r"^\d+",
    source="NH-HAZE is from the NTIRE 2020 challenge: https://data.vision.ee.ethz.ch/cvl/ntire20/.",
)
train_dataset = dict(layout, exclude="51-55")
test_dataset = dict(layout, only="51-55")
