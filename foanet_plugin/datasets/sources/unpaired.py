"""Hazy photographs with no ground truth, and the classical teacher that gives them targets."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from foanet_plugin.datasets.pairs import HeaderlessImage, Pair, PairSource
from foanet_plugin.datasets.sources import matching
from foanet_plugin.datasets.sources.teacher import taught
from foanet_plugin.media.pixels import Pixels, convert, shrink, to_rgb
from foanet_plugin.registry import DATASETS

_SIDE = 512


@dataclass(frozen=True)
class _Taught(HeaderlessImage):
    """A photograph, reduced, with ``removal`` of its veil taken away."""

    removal: float = 0.0

    def read(self) -> Pixels:
        hazy = to_rgb(shrink(super().read(), _SIDE))
        if not self.removal:
            return hazy
        return convert(taught(convert(hazy, np.float32), self.removal), hazy.dtype)


@DATASETS.register_module()
class HazyPhotographs(PairSource):
    """Real haze with no clean image. Each target is a cautious classical result, made at packing.

    Args:
        folder: The photographs' folder, relative to the data root.
        removal: The share of the veil that the targets lose, where something shows through it.
    """

    def __init__(self, folder: str, removal: float = 0.9) -> None:
        if not 0 < removal < 1:
            raise ValueError("removal is between 0 and 1")
        self.folder, self.removal = folder, removal

    def pairs(self, data_root: Path) -> list[Pair]:
        photographs = matching.images_in(data_root / self.folder)
        return [
            Pair(name, name, _Taught(path, removal=self.removal), _Taught(path))
            for name, path in photographs.items()
        ]
