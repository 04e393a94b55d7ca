train_dataset = dict(type="SIDArrays", test=False)
test_dataset = dict(type="SIDArrays", test=True)
