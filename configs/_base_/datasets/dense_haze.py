layout = dict(
    type="FolderPairs",
    folder=["Dense?Haze", "Dense?Haze?NTIRE19"],
    scene=r"^\d+",
    source="Dense-Haze is from the NTIRE 2019 challenge: https://data.vision.ee.ethz.ch/cvl/ntire19/.",
)
train_dataset = dict(layout, exclude="51-55")
test_dataset = dict(layout, only="51-55")
