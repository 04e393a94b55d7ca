layout = dict(
    type="Photographs",
    degradation=dict(type="MotionBlur", length=(3, 15)),
    source="Any sharp photographs will do.",
)
train_dataset = dict(layout, folder="sharp/train")
test_dataset = dict(layout, folder="sharp/test")
