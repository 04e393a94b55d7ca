"""LMDBs that BasicSR or MMagic wrote: one for each side, holding encoded images."""

import os
from dataclasses import dataclass
from pathlib import Path

from foanet_plugin.datasets.pairs import HeaderlessImage, Pair, PairSource
from foanet_plugin.datasets.sources import matching
from foanet_plugin.datasets.storage import database
from foanet_plugin.errors import DataError
from foanet_plugin.media.compression import decompress
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.registry import DATASETS


@dataclass(frozen=True)
class LmdbImage(HeaderlessImage):
    """The image under ``key``; ``path`` is the database's ``data.mdb``."""

    key: bytes = b""

    def read(self) -> Pixels:
        with database.reader(self.path.parent).begin() as transaction:
            data = transaction.get(self.key)
        if not data or not (pixels := decompress(data)).size:
            raise DataError(
                f"{self} is not an encoded image. Pickled values are never loaded, as they "
                "can run code. Use the original image folders."
            )
        return pixels

    def __str__(self) -> str:
        return f"{self.path.parent}:{os.fsdecode(self.key)}"


@DATASETS.register_module()
class LmdbPairs(PairSource):
    """Two ``*.lmdb`` folders, relative to the data root, paired by their keys."""

    def __init__(self, degraded: str, clean: str) -> None:
        self.degraded, self.clean = degraded, clean

    def pairs(self, data_root: Path) -> list[Pair]:
        folders = data_root / self.degraded, data_root / self.clean
        degraded, clean = (_images(folder) for folder in folders)
        matched = matching.match(
            degraded, clean, "the images in {}, looking in {}".format(*folders)
        )
        return [Pair(name, other, clean[other], degraded[name]) for name, other in matched.items()]


def _images(folder: Path) -> dict[str, LmdbImage]:
    with database.reader(folder).begin() as transaction:
        keys = list(transaction.cursor().iternext(values=False))
    if not keys:
        raise DataError(f"{folder} is empty. Create it again.")
    images = {os.fsdecode(key): LmdbImage(folder / "data.mdb", key=key) for key in keys}
    next(iter(images.values())).read()
    return images
