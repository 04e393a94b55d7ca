"""What ``foanet check`` finds out about a data set."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import cv2
import numpy as np

from foanet_plugin.datasets import scenes
from foanet_plugin.datasets.pairs import ImageFile, Pair, Size
from foanet_plugin.datasets.samples import checked_sizes
from foanet_plugin.jobs import threaded, track
from foanet_plugin.media.pixels import convert
from foanet_plugin.metrics.fidelity import psnr

_SAME_PICTURE = 0.995  # Correlation of two thumbnails.


class Summary(NamedTuple):
    """One split's counts, its sizes from the commonest, and its input's PSNR on a sample."""

    pairs: int
    scenes: int
    sizes: list[tuple[Size, int]]
    input_psnr: float


def summarise(pairs: Sequence[Pair], split: str, sample: int) -> Summary:
    """Check every header, and read ``sample`` pairs in full."""
    sizes = checked_sizes(pairs, split)
    chosen = scenes.at_most(pairs, sample)
    scores = track(threaded(_input_psnr, chosen), f"Reading {split} pairs", len(chosen))
    common = Counter(sizes[pair.degraded or pair.clean] for pair in pairs).most_common()
    return Summary(len(pairs), len({pair.scene for pair in pairs}), common, fmean(scores))


def _input_psnr(pair: Pair) -> float:
    return psnr(*(np.ascontiguousarray(convert(x, np.float32)) for x in pair.read().values()))


def shared_scenes(first: Sequence[Pair], second: Sequence[Pair]) -> list[tuple[str, str]]:
    """Clean images of the two splits that are one scene: by name in one folder, or by looks."""
    named = {(pair.clean.path.parent, pair.scene): pair.clean for pair in first}
    keys = (((pair.clean.path.parent, pair.scene), pair.clean) for pair in second)
    found = {clean: named[key] for key, clean in keys if key in named}
    ours, theirs = (list(dict.fromkeys(pair.clean for pair in pairs)) for pairs in (first, second))
    looks = np.stack(list(track(threaded(_looks, ours), "Comparing scenes", len(ours))))
    for image, look in zip(theirs, threaded(_looks, theirs), strict=True):
        likeness = looks @ look
        if likeness.max() > _SAME_PICTURE:
            found[image] = ours[likeness.argmax()]
    return [(str(mine), str(other)) for other, mine in found.items()]


def _looks(image: ImageFile) -> Any:
    small = cv2.resize(image.read(), (16, 16), interpolation=cv2.INTER_AREA)
    grey = np.atleast_3d(small).mean(2, np.float32).ravel()
    grey -= grey.mean()
    return grey / (np.linalg.norm(grey) + 1e-6)
