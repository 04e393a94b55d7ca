"""Reads a pack: an LMDB of images, from which a crop costs little more than its own bytes.

Format 1. The key ``manifest`` holds JSON: ``version``, ``storage``, ``stamp``, ``fingerprint``
and ``images``, a list of ``[height, width, channels, dtype, source height, source width]``.
Raw storage keeps image ``i`` in tiles of ``TILE`` pixels, row-major, under ``i/top/left``.
Encoded storage keeps one image file's bytes under ``i``.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from foanet_plugin.datasets.pairs import Size
from foanet_plugin.datasets.storage import database
from foanet_plugin.errors import DataError
from foanet_plugin.media.compression import decompress
from foanet_plugin.media.pixels import Pixels

VERSION = 1
TILE = 256
MANIFEST = b"manifest"

#: Top, left, height and width.
Box = tuple[int, int, int, int]


def tiles(index: int, box: Box) -> Iterator[tuple[bytes, int, int]]:
    """The key, top and left of each tile that a box touches."""
    top, left, height, width = box
    for y in range(top - top % TILE, top + height, TILE):
        for x in range(left - left % TILE, left + width, TILE):
            yield b"%d/%d/%d" % (index, y, x), y, x


class Pack:
    """An open pack. It can be sent to a worker process."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._handle: Any = None
        manifest = self._open()
        self.storage: str = manifest["storage"]
        self.stamp: str = manifest["stamp"]
        self.fingerprint: str = manifest["fingerprint"]
        self._images: list[list[Any]] = manifest["images"]
        #: Called once the pack is no longer read, so that it may be deleted.
        self.release = database.hold(path, self)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_handle": None, "release": None}

    def size(self, index: int) -> Size:
        """An image's height and width as stored."""
        return self._images[index][0], self._images[index][1]

    def source_size(self, index: int) -> Size:
        """An image's height and width before any shrinking."""
        return self._images[index][4], self._images[index][5]

    def read(self, index: int, box: Box) -> Pixels:
        """A copy of a part of an image."""
        if self._handle is None:
            self.reopen()
        top, left, height, width = box
        _, full_width, channels, dtype = self._images[index][:4]
        with self._handle.begin(buffers=True) as transaction:
            if self.storage == "encoded":
                pixels = decompress(transaction.get(b"%d" % index))
                return pixels[top : top + height, left : left + width]
            out = np.empty((height, width, channels), dtype)
            for key, y, x in tiles(index, box):
                shape = -1, min(TILE, full_width - x), channels
                tile = np.frombuffer(transaction.get(key), dtype).reshape(shape)
                part = tile[max(0, top - y) : top + height - y, max(0, left - x) : left + width - x]
                out[max(0, y - top) :, max(0, x - left) :][: len(part), : part.shape[1]] = part
            return out

    def reopen(self) -> None:
        """Take up this process's handle again."""
        if self._open()["stamp"] != self.stamp:
            raise DataError(f"{self.path} was replaced while in use. Start again with --resume.")

    def _open(self) -> dict[str, Any]:
        self._handle = database.reader(self.path)
        with self._handle.begin() as transaction:
            text = transaction.get(MANIFEST)
        if text is None:
            raise DataError(f"{self.path} is unfinished. Delete it.")
        manifest = json.loads(text)
        if manifest["version"] > VERSION:
            raise DataError(f"{self.path} is from a newer foanet_plugin. Upgrade to read it.")
        return manifest
