test_dataset = dict(
    type="FolderPairs",
    folder="RESIDE/SOTS/outdoor",
    source="SOTS is part of RESIDE: https://sites.google.com/view/reside-dehaze-datasets.",
)
