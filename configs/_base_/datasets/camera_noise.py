# Synthetic noise on clean photographs. PolyU is only for testing.
_base_ = ["../loaders.py"]

_clean = dict(type="Photographs", source="docs/tasks.md says how to get these images.")
_noisy = dict(
    type="Chain",
    steps=dict(
        soften=dict(type="Softening", chance=0.6),
        grade=dict(type="Grading", exposure=(0.45, 1.1), saturation=(0.5, 1.1), chance=0.6),
        noise=dict(type="CameraNoise", level=(0.005, 0.08)),
        jpeg=dict(type="JPEG", quality=(75, 100), chance=0.7),
    ),
)
_untouched = dict(
    type="Chain",
    steps=dict(soften=dict(type="Softening", chance=0.2), grade=dict(type="Grading", chance=0.3)),
)
_either = dict(
    type="Chain",
    steps=dict(
        turn=dict(type="Turn", chance=0.5),
        kind=dict(
            type="OneOf", choices=dict(noisy=dict(_noisy, odds=88), clean=dict(_untouched, odds=12))
        ),
        grey=dict(type="Grading", exposure=(1, 1), cast=0, saturation=(0, 0), chance=0.03),
    ),
)
train_dataloader = dict(
    batch_size=6,
    num_workers=0,
    dataset=dict(
        pairs=dict(_clean, folder="clean/train", degradation=_either), hold_out=0, crop=96
    ),
)

_val = dict(
    noisy=dict(_clean, folder="clean/val", degradation=_noisy, copies=3),
    clean=dict(_clean, folder="clean/val", degradation=dict(type="Unchanged")),
)
val_dataloader = [
    dict(_base_.val_dataloader, dataset=dict(type="ScoringSet", name=name, pairs=pairs))
    for name, pairs in _val.items()
]

_polyu = dict(
    type="FolderPairs",
    folder="PolyU*/CroppedImages",
    degraded="real",
    clean="mean",
    source="PolyU is at https://github.com/csjunxu/PolyU-Real-World-Noisy-Images-Dataset.",
)
test_dataloader = dict(dataset=dict(pairs=_polyu))
