# Synthetic shake and defocus on sharp photographs, with a little noise and compression.
_base_ = ["../loaders.py"]

_sharp = dict(type="Photographs", source="docs/tasks.md says how to get these images.")
_camera = dict(
    noise=dict(type="CameraNoise", level=(0.001, 0.015), chance=0.8),
    jpeg=dict(type="JPEG", quality=(75, 100), chance=0.6),
)
_blurred = dict(type="Chain", steps=dict(blur=dict(type="CameraBlur"), **_camera))
# A video's blended frames are blurred after the camera's curve, not before it.
_blurs = dict(
    light=dict(type="CameraBlur", odds=6), values=dict(type="MotionBlur", length=(3, 21), odds=4)
)
_any = dict(
    type="Chain",
    steps=dict(
        turn=dict(type="Turn", chance=0.5),
        soften=dict(type="Softening", sigma=(0.4, 0.8), chance=0.3),
        grade=dict(type="Grading", exposure=(0.6, 1.15), saturation=(0.5, 1.1), chance=0.5),
        blur=dict(type="OneOf", choices=_blurs, chance=0.95),
        **_camera,
    ),
)
train_dataloader = dict(
    batch_size=8,
    num_workers=0,
    dataset=dict(pairs=dict(_sharp, folder="clean/train", degradation=_any), hold_out=0, crop=112),
)

_val = dict(
    blurred=dict(_sharp, folder="clean/val", degradation=_blurred, copies=3),
    sharp=dict(_sharp, folder="clean/val", degradation=dict(type="Unchanged")),
)
val_dataloader = [
    dict(_base_.val_dataloader, dataset=dict(type="ScoringSet", name=name, pairs=pairs))
    for name, pairs in _val.items()
]
test_dataloader = dict(
    dataset=dict(pairs=dict(_sharp, folder="clean/test", degradation=_blurred, copies=4))
)
