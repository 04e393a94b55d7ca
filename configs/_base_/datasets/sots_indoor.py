test_dataset = dict(
    type="FolderPairs",
    folder=["RESIDE/SOTS/indoor", "RESIDE/SOTS/nyuhaze500"],
    source="SOTS is part of RESIDE: https://sites.google.com/view/reside-dehaze-datasets.",
)
