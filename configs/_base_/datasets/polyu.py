# There is no official split. A scene is the subject's name, whatever the camera and its settings.
layout = dict(
    type="FolderPairs",
    folder="PolyU*/CroppedImages",
    degraded="real",
    clean="mean",
    scene=r"_([a-z]+)[_\d]*$",
    source="PolyU is at https://github.com/csjunxu/PolyU-Real-World-Noisy-Images-Dataset.",
)
test_scenes = "bicycle chair door flower printer waterhouse"
train_dataset = dict(layout, exclude=test_scenes)
test_dataset = dict(layout, only=test_scenes)
