train_dataset = dict(type="SIDRaw", camera="Sony", splits=["train", "val"])
# These three test scenes are misaligned.
test_dataset = dict(type="SIDRaw", camera="Sony", splits="test", exclude="10034 10045 10172")
