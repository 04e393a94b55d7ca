"""Choosing scenes, and splitting a set so that no scene is on both sides."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

from foanet_plugin.datasets.pairs import Pair, stable_hash
from foanet_plugin.errors import DataError, examples

log = logging.getLogger(__name__)


def scene_set(text: str) -> set[str]:
    """Scene names from words and ranges of numbers, separated by spaces or commas.

    >>> sorted(scene_set("007-009 Chair"))
    ['7', '8', '9', 'chair']
    """
    names: set[str] = set()
    for word in str(text).replace(",", " ").split():
        if span := re.fullmatch(r"(\d+)-(\d+)", word):
            names.update(map(str, range(int(span[1]), int(span[2]) + 1)))
        else:
            names.add(canonical(word))
    return names


def canonical(scene: str) -> str:
    """A scene's name without letter case or a number's leading zeros."""
    return str(int(scene)) if scene.isdecimal() else scene.casefold()


def select(pairs: Sequence[Pair], only: str | None, exclude: str | None) -> list[Pair]:
    """Keep the scenes in ``only``, if given, and drop those in ``exclude``."""
    wanted, unwanted = scene_set(only or ""), scene_set(exclude or "")
    scenes = {pair.scene for pair in pairs}
    keep = {
        s for s in scenes if canonical(s) not in unwanted and (not only or canonical(s) in wanted)
    }
    if not keep:
        raise DataError(
            f"none of the scenes here ({examples(sorted(scenes))}) is left by the data set's "
            "'only' and 'exclude' settings. Get the whole set, or set them to None."
        )
    if absent := wanted - {canonical(scene) for scene in scenes}:
        log.warning(
            "Some scenes that the config asks for are missing: %s.", examples(sorted(absent))
        )
    return [pair for pair in pairs if pair.scene in keep]


def at_most(pairs: Sequence[Pair], count: int | None) -> list[Pair]:
    """A random choice that is the same in every run, in the original order."""
    if count is None or count >= len(pairs):
        return list(pairs)
    chosen = set(sorted((pair.name for pair in pairs), key=stable_hash)[:count])
    return [pair for pair in pairs if pair.name in chosen]


def split(pairs: Sequence[Pair], fraction: float) -> tuple[list[Pair], list[Pair]]:
    """Training and validation pairs. Whole scenes are held out until ``fraction`` is reached."""
    sizes = Counter(pair.scene for pair in pairs)
    if fraction and len(sizes) < 2:
        raise DataError(
            f"Training data: all {len(pairs)} pairs show one scene, so none can be held out. "
            "Add scenes, or hold none out with --cfg-options train_dataloader.dataset.hold_out=0."
        )
    held: set[str] = set()
    count = 0
    for scene in sorted(sizes, key=stable_hash)[:-1]:
        if count >= fraction * len(pairs):
            break
        held.add(scene)
        count += sizes[scene]
    return [p for p in pairs if p.scene not in held], [p for p in pairs if p.scene in held]
