"""What a data set is: a list of pairs, each naming images that have not been read yet."""

import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from foanet_plugin.errors import DataError, examples
from foanet_plugin.media.images import image_size, read_picture
from foanet_plugin.media.pixels import Pixels, colour, convert, to_rgb
from foanet_plugin.registry import DATASETS

log = logging.getLogger(__name__)

#: ``H x W x C`` arrays of one size: ``clean``, with ``degraded`` or ``depth`` where there is one.
Sample = dict[str, Pixels]
Size = tuple[int, int]

SOTS_CLEAN, SOTS_HAZY = (480, 640), (460, 620)


class PairDegradation:
    """A degradation that takes a float32 sample with both sides, and returns those it changes."""

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        raise NotImplementedError


#: The plain kind makes a float32 degraded image from a float32 sample's ``clean``.
Degradation = PairDegradation | Callable[[Sample, np.random.Generator], Pixels]


def degrade(degradation: Degradation, sample: Sample, rng: np.random.Generator) -> Sample:
    """Apply either kind to a sample with both sides. The plain kind adds to what is degraded."""
    if isinstance(degradation, PairDegradation):
        return sample | degradation(sample, rng)
    source = {side: x for side, x in sample.items() if side != "degraded"}
    return sample | dict(degraded=degradation(source | dict(clean=sample["degraded"]), rng))


@dataclass(frozen=True)
class ImageFile:
    """An image on disk, less ``border`` pixels on each side. Subclasses read other formats."""

    path: Path
    border: int = 0

    def read(self) -> Pixels:
        """Grey or RGB ``H x W x C``."""
        pixels = colour(read_picture(self.path).pixels)
        if 2 * self.border >= min(pixels.shape[:2]):
            raise DataError(f"{self.path} is too small for a border of {self.border}. Lower it.")
        return pixels[self.border : -self.border or None, self.border : -self.border or None]

    def size(self) -> Size:
        """The height and width that ``read`` gives, found as cheaply as possible."""
        height, width = image_size(self.path)
        return height - 2 * self.border, width - 2 * self.border

    def __str__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class HeaderlessImage(ImageFile):
    """The base of formats whose size is known only once they are read."""

    def size(self) -> Size:
        height, width, _ = self.read().shape
        return height, width


@dataclass(frozen=True)
class Pair:
    """A clean image, and a degraded one, a way to make one, or both.

    ``name`` is unique in its set and has no extension. Pairs of one ``scene`` are never split.
    """

    name: str
    scene: str
    clean: ImageFile
    degraded: ImageFile | None = None
    depth: ImageFile | None = None
    degradation: Degradation | None = None

    @property
    def images(self) -> dict[str, ImageFile]:
        """The images on disk, by their key in a sample."""
        sides = dict(clean=self.clean, degraded=self.degraded, depth=self.depth)
        return {side: image for side, image in sides.items() if image}

    def complete(self, sample: Sample, rng: np.random.Generator | None = None) -> Sample:
        """RGB ``degraded`` and ``clean``. Without ``rng``, synthesis is seeded by the name."""
        sides: Sample = {
            side: to_rgb(sample[side]) for side in ("degraded", "clean") if side in sample
        }
        if self.degradation is None:
            return sides
        floats = {
            s: convert(np.ascontiguousarray(x), np.float32) for s, x in (sample | sides).items()
        }
        rng = rng or np.random.default_rng(stable_hash(self.name))
        made = degrade(self.degradation, dict(degraded=floats["clean"]) | floats, rng)
        return {side: convert(made[side], sides["clean"].dtype) for side in ("degraded", "clean")}

    def read(self) -> Sample:
        """RGB ``degraded`` and ``clean``, straight from the files."""
        sample = {side: image.read() for side, image in self.images.items()}
        (height, width), corners = common_centre({side: x.shape[:2] for side, x in sample.items()})
        return self.complete(
            {side: sample[side][y : y + height, x : x + width] for side, (y, x) in corners.items()}
        )


class PairSource:
    """The base of registered data sets."""

    def pairs(self, data_root: Path) -> list[Pair]:
        """List the pairs, or raise ``DataError`` saying what is missing."""
        raise NotImplementedError


def list_pairs(dataset: Mapping[str, Any], data_root: Path, split: str) -> list[Pair]:
    """Build a data set's config and list its pairs. Errors name the split."""
    try:
        return DATASETS.build(dataset).pairs(data_root)
    except DataError as error:
        raise DataError(f"{split.capitalize()} data: {error}") from error


def common_centre(sizes: Mapping[str, Size]) -> tuple[Size, dict[str, Size]]:
    """The size that a pair's images share about their centres, and where it begins in each.

    >>> common_centre(dict(clean=SOTS_CLEAN, degraded=SOTS_HAZY))
    ((460, 620), {'clean': (10, 10), 'degraded': (0, 0)})
    """
    height, width = map(min, zip(*sizes.values(), strict=True))
    corners = {side: ((h - height) // 2, (w - width) // 2) for side, (h, w) in sizes.items()}
    return (height, width), corners


def check_sizes(pairs: Sequence[Pair], sizes: Mapping[ImageFile, Size], split: str) -> None:
    """Refuse pairs whose images differ in size, but for SOTS indoor's, which are centred."""
    wrong, centred = [], 0
    for pair in pairs:
        other = pair.degraded or pair.depth or pair.clean
        if pair.degraded and (sizes[pair.clean], sizes[other]) == (SOTS_CLEAN, SOTS_HAZY):
            centred += 1
        elif sizes[pair.clean] != sizes[other]:
            shown = (f"{x} is {sizes[x][1]}x{sizes[x][0]}" for x in (other, pair.clean))
            wrong.append(" but ".join(shown))
    if wrong:
        listed = examples(wrong, separator="\n  ")
        raise DataError(
            f"{split.capitalize()} data: sizes differ in {len(wrong)} of {len(pairs)} pairs:\n"
            f"  {listed}\nNothing is resized for you. Crop or remove these images."
        )
    if centred:
        log.info("%d clean images are 640x480, as in SOTS: using their central 620x460.", centred)


def stable_hash(text: str) -> int:
    """A number that is the same in every process and release."""
    return int(digest(text), 16)


def digest(*parts: str | Pixels) -> str:
    """A short fingerprint of text and pixels."""
    state = hashlib.sha256()
    for part in parts:
        is_text = isinstance(part, str)
        state.update(ascii(part if is_text else np.shape(part)).encode())
        if not is_text:
            state.update(np.ascontiguousarray(part).data)
    return state.hexdigest()[:16]
