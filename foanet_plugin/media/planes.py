"""A video frame as its codec stores it, so that it can be changed with no RGB copy."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from foanet_plugin.media.pixels import Pixels

Box = tuple[slice, slice]
# The shares of red and blue in luma, by the matrix's code in ITU-T H.273. The rest are BT.601.
_WEIGHTS = {1: (0.2126, 0.0722), 4: (0.3, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}


class Orientation(NamedTuple):
    """How stored pixels are shown: transposed or not, then with each axis forward or back."""

    transposed: bool = False
    down: int = 1
    across: int = 1

    @classmethod
    def of(cls, matrix: bytes | None) -> Orientation:
        """The nearest one to a display matrix."""
        if not matrix:
            return cls()
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        transposed = abs(b) > abs(a)
        down, across = (b, c) if transposed else (d, a)
        return cls(transposed, -1 if down < 0 else 1, -1 if across < 0 else 1)

    def shown(self, stored: Pixels) -> Pixels:
        return (stored.swapaxes(0, 1) if self.transposed else stored)[:: self.down, :: self.across]

    def stored(self, shown: Pixels) -> Pixels:
        flipped = shown[:: self.down, :: self.across]
        return flipped.swapaxes(0, 1) if self.transposed else flipped


class Coding(NamedTuple):
    """Between samples and RGB in [0, 1]: ``rgb = to_rgb @ (y, u, v, 1)``, and back for a change.

    >>> Coding.of(1, full=False, bits=8).to_yuv.sum(1).round() + 0
    array([219.,   0.,   0.], dtype=float32)
    """

    to_rgb: Pixels
    to_yuv: Pixels
    bits: int

    @classmethod
    def of(cls, matrix: int, full: bool, bits: int) -> Coding:
        """For a matrix's code, and samples of full or limited range."""
        red, blue = _WEIGHTS.get(matrix, (0.299, 0.114))
        luma, unit = np.array([red, 1 - red - blue, blue]), 2 ** (bits - 8)
        chroma = (np.eye(3)[[2, 0]] - luma) / [[2 - 2 * blue], [2 - 2 * red]]
        spans = np.full(3, 2**bits - 1) if full else np.array([219, 224, 224]) * unit
        to_yuv = np.vstack([luma, chroma]) * spans[:, None]
        black = np.array([0 if full else 16, 128, 128]) * unit
        to_rgb = np.linalg.inv(to_yuv) @ np.column_stack([np.eye(3), -black])
        return cls(to_rgb.astype(np.float32), to_yuv.astype(np.float32), bits)


@dataclass(frozen=True)
class Planes:
    """The Y, U and V of a 4:2:0 frame of even size. A box of it grows to whole cells of chroma."""

    samples: tuple[Pixels, ...]
    coding: Coding
    orientation: Orientation

    @property
    def shape(self) -> tuple[int, ...]:
        """The stored height and width."""
        return self.samples[0].shape

    @property
    def grey(self) -> Pixels:
        """The luma, as 8-bit ``H x W x 1``."""
        luma, extra = self.samples[0][..., None], self.coding.bits - 8
        return (luma >> extra).astype(np.uint8) if extra else luma

    def copy(self) -> Planes:
        return replace(self, samples=tuple(plane.copy() for plane in self.samples))

    def __getitem__(self, box: Box) -> Planes:
        cells = tuple(slice(side.start // 2, (side.stop + 1) // 2) for side in box)
        luma, blue, red = self.samples
        pixels = tuple(slice(2 * side.start, 2 * side.stop) for side in cells)
        return replace(self, samples=(luma[pixels], blue[cells], red[cells]))

    def __setitem__(self, box: Box, part: Planes) -> None:
        for plane, new in zip(self[box].samples, part.samples, strict=True):
            plane[...] = new
