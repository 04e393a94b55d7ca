# LOL's real pairs, and synthetic darkness on well-lit photographs.
_base_ = ["lol.py"]

_lol = _base_.train_dataloader.dataset.pairs
_lit = dict(type="Photographs", source="docs/tasks.md says how to get these images.")
# Whole scenes, since LOL shows most of them several times. Two other pairs are misaligned.
_held = "57 58 95 96 115 116 137 138 202 203 233 235 263 264 526 527 544 545 568 569 620 621"
_held += " 658 659 678 679 708 709 720 721 739 740"
_left_out = _held + " 142 648"

_kinds = dict(
    dark=dict(type="Darkness", odds=3.5),
    scaled=dict(
        type="Darkness", stops=(2.5, 9), noise=(0.0005, 0.008), toe=(0.005, 0.06), odds=3.5
    ),
    dim=dict(type="Darkness", stops=(1.5, 3.5), cast=0.02, pools=0.6, odds=2),
    night=dict(type="Darkness", stops=(3, 6), cast=0.02, lamps=0.8, pools=1, odds=2.5),
)
_dark = dict(
    type="Chain",
    steps=dict(
        soften=dict(type="Softening", sigma=(0.4, 1.2), chance=0.5),
        dim=dict(type="OneOf", choices=_kinds),
        jpeg=dict(type="JPEG", quality=(70, 100), chance=0.45),
    ),
)
_as_it_is = dict(type="Unchanged")
_either = dict(type="OneOf", choices=dict(dark=dict(_dark, odds=7), lit=dict(_as_it_is, odds=3)))
_train = dict(
    type="Mixture",
    datasets=dict(
        lol=dict(_lol, exclude=_left_out),
        rooms=dict(
            _lit,
            folder=[f"{folder}/high" for folder in _lol.folder],
            exclude=_left_out,
            degradation=_either,
        ),
        photos=dict(_lit, folder="well-lit/train", degradation=_either),
    ),
    repeats=dict(lol=3),
)
train_dataloader = dict(
    batch_size=12,
    num_workers=0,
    dataset=dict(
        pairs=dict(_train, _delete_=True),
        hold_out=0,
        crop=None,
        transforms=dict(view=dict(type="ViewOrCrop", size=128, scale=(0.6, 1.0))),
    ),
)

_val = dict(
    real=dict(_lol, only=_held),
    dark=dict(_lit, folder="well-lit/val", degradation=_dark),
    lit=dict(_lit, folder="well-lit/val", degradation=_as_it_is),
)
val_dataloader = [
    dict(_base_.val_dataloader, dataset=dict(type="ScoringSet", name=name, pairs=pairs))
    for name, pairs in _val.items()
]
