# Real and synthetic haze of every kind. docs/models.md lists the images and their terms.
_base_ = ["sots_outdoor.py"]

_where = "docs/models.md says how to get these images."

# Clear photographs, with synthetic haze.
_kinds = dict(
    none=dict(type="Unchanged"),
    even=dict(type="ITSHaze", beta=(0.25, 1.7), airlight=(0.8, 1.0)),
    room=dict(type="ITSHaze", beta=(0.5, 1.8), airlight=(0.7, 1.0)),
    aerial=dict(type="AerialHaze"),
    fog=dict(type="Fog"),
    night=dict(type="NightFog"),
    smoke=dict(type="Smoke"),
    blank=dict(type="Blank"),
)
_odds = dict(
    rooms=dict(none=8, room=82, smoke=10),
    scenes=dict(none=8, even=36, aerial=17, fog=22, night=3, smoke=9, blank=8),
    skies=dict(none=45, even=35, aerial=10, fog=10),
)
_one_kind = {
    name: dict(type="OneOf", choices={kind: dict(_kinds[kind], odds=n) for kind, n in odds.items()})
    for name, odds in _odds.items()
}
_hazed = {
    name: dict(type="Chain", steps=dict(haze=haze, spare=dict(type="SpareBlanks")))
    for name, haze in _one_kind.items()
}
_photographs = {
    name: dict(
        type="Photographs",
        folder=f"photos/{name}",
        depth_folder=f"photos-depth/{name}",
        source=_where,
    )
    for name in ("scenes", "skies", "val")
}
_rooms = dict(
    type="Photographs", folder="NYU/images", depth_folder="NYU/depth", border=10, source=_where
)

# Real pairs: each set's validation scenes and its test scenes. The rest are trained on.
_held = {
    "O-HAZE": ("8 16 24 32 40", "41-45"),
    "I-HAZE": ("5 10 15 20 25", "26-30"),
    "NH-HAZE": ("10 20 30 40 50", "51-55"),
    "NH-HAZE2": ("5 10 15 20", "21-25"),
}
_real = {
    name: dict(type="FolderPairs", folder=f"real-pairs/{name}", source=_where) for name in _held
}
_pairs = dict(
    type="Mixture",
    datasets=dict(
        {name: dict(_real[name], exclude=" ".join(scenes)) for name, scenes in _held.items()},
        dense=dict(type="FolderPairs", folder="Dense-Haze-320px", exclude="51-55", source=_where),
    ),
    repeats={"O-HAZE": 2, "I-HAZE": 3, "NH-HAZE": 2, "NH-HAZE2": 3, "dense": 5},
    degradation=dict(
        type="Chain",
        steps=dict(
            drift=dict(type="Drift", chance=0.4),
            thin=dict(type="Thinning", chance=0.25),
            redone=dict(
                type="Chain",
                steps=dict(
                    clear=dict(type="Thinning", share=(0, 0)), smoke=dict(type="Smoke", chance=0.65)
                ),
                chance=0.12,
            ),
            turn=dict(type="Turn", chance=0.4),
            grade=dict(type="Grading", chance=0.7),
        ),
    ),
)

# Real fog, with no ground truth.
_fog = dict(
    type="Mixture",
    datasets=dict(taught=dict(type="HazyPhotographs", folder="fog/train")),
    degradation=dict(
        type="Chain",
        steps=dict(
            thin=dict(type="Thinning", chance=0.2),
            grade=dict(
                type="Grading", exposure=(0.6, 1.15), cast=0.08, saturation=(0.4, 1.4), chance=0.9
            ),
        ),
    ),
)

_train = dict(
    type="Mixture",
    datasets=dict(
        rooms=dict(_rooms, only="0-1339", degradation=_hazed["rooms"]),
        scenes=dict(_photographs["scenes"], degradation=_hazed["scenes"]),
        skies=dict(_photographs["skies"], degradation=_hazed["skies"]),
        pairs=_pairs,
        fog=_fog,
    ),
    repeats=dict(scenes=3, pairs=6, fog=9),
    degradation=dict(
        type="Chain",
        steps=dict(
            foreground=dict(type="Foreground", chance=0.45),
            dim=dict(type="Grading", exposure=(0.1, 0.8), cast=0.02, chance=0.05),
            grey=dict(type="Grading", exposure=(1, 1), cast=0, saturation=(0, 0), chance=0.02),
            borders=dict(type="Borders", chance=0.05),
            caption=dict(type="Caption", chance=0.2),
            jpeg=dict(type="JPEG", quality=(90, 99), chance=0.05),
        ),
    ),
)
train_dataloader = dict(dataset=dict(pairs=_train))

_val = dict(
    pairs=dict(
        type="Mixture",
        datasets={name: dict(_real[name], only=scenes[0]) for name, scenes in _held.items()},
    ),
    fog=dict(type="HazyPhotographs", folder="fog/val"),
    outdoor=dict(_photographs["val"], degradation=_kinds["even"]),
    rooms=dict(_rooms, only="1345-1389", degradation=_kinds["room"]),
)
val_dataloader = dict(dataset=dict(pairs=dict(type="Mixture", datasets=_val)))
