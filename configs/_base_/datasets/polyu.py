_base_ = ["../loaders.py"]

# There is no official split. A scene is the subject's name, whatever the camera and its settings.
_layout = dict(
    type="FolderPairs",
    folder="PolyU*/CroppedImages",
    degraded="real",
    clean="mean",
    scene=r"_([a-z]+)[_\d]*$",
    source="PolyU is at https://github.com/csjunxu/PolyU-Real-World-Noisy-Images-Dataset.",
)
_test_scenes = "bicycle chair door flower printer waterhouse"
train_dataloader = dict(dataset=dict(pairs=dict(_layout, exclude=_test_scenes)))
test_dataloader = dict(dataset=dict(pairs=dict(_layout, only=_test_scenes)))
