"""Samples for training, validation and testing.

A training sample is a pure function of the seed and its position in an endless stream. So a run
resumes anywhere at once, whatever the number of workers or processes.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from foanet_plugin.datasets import scenes
from foanet_plugin.datasets.pairs import (
    ImageFile,
    Pair,
    Sample,
    Size,
    check_sizes,
    common_centre,
    digest,
    list_pairs,
)
from foanet_plugin.datasets.storage.building import ensure_pack
from foanet_plugin.errors import DataError, FoanetError, examples
from foanet_plugin.jobs import threaded
from foanet_plugin.media.pixels import convert
from foanet_plugin.registry import TRANSFORMS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WholePairs:
    """Pairs to score, and how to read each whole."""

    pairs: Sequence[Pair]
    read: Callable[[Pair], Sample]


def checked_sizes(pairs: Sequence[Pair], split: str) -> dict[ImageFile, Size]:
    """Every image's size, once each header has been found sound and each pair to match."""

    def size(image: ImageFile) -> Any:
        try:
            return image.size()
        except FoanetError as error:
            return error

    images = _images(pairs)
    sizes = dict(zip(images, threaded(size, images), strict=True))
    if problems := [value for value in sizes.values() if isinstance(value, FoanetError)]:
        listed = examples(problems, separator="\n  ")
        raise DataError(f"{split.capitalize()} data: some images cannot be used:\n  {listed}")
    check_sizes(pairs, sizes, split)
    return sizes


def choose_pairs(dataset: Mapping[str, Any], data_root: Path, max_pairs: int | None) -> list[Pair]:
    """The pairs that a recipe trains and validates on."""
    pairs = list_pairs(dataset, data_root, "training")
    if max_pairs and len(pairs) < max_pairs:
        log.warning("The recipe asks for %d pairs; using all %d there are.", max_pairs, len(pairs))
    return scenes.at_most(pairs, max_pairs)


class TrainingSet:
    """A packed data set, split by scene. Indexing it gives the sample at a stream position.

    Args:
        dataset: Config of a registered data set.
        data_root: The folder that holds the data sets.
        pack_dir: The folder for packs.
        val_fraction: The share of pairs to hold out.
        max_pairs: Use a fixed random choice of this many pairs, validation included.
        crop: Side of the random crop; smaller images are padded. None takes whole images.
        max_side: Shrink larger images to this when packing.
        transforms: Configs by name, applied in order after the crop; None removes one.
        storage: ``raw``, or ``encoded`` for sets too large for that.
    """

    def __init__(
        self,
        dataset: Mapping[str, Any],
        data_root: Path,
        pack_dir: Path,
        val_fraction: float,
        max_pairs: int | None = None,
        crop: int | None = 200,
        max_side: int | None = None,
        transforms: Mapping[str, Mapping[str, Any] | None] | None = None,
        storage: str = "raw",
    ) -> None:
        self.seed, self.crop = 0, crop
        self.transforms = [TRANSFORMS.build(cfg) for cfg in (transforms or {}).values() if cfg]
        pairs = choose_pairs(dataset, data_root, max_pairs)
        self.pairs, self.held_out = scenes.split(pairs, val_fraction)
        images = _images(pairs)
        self.pack = ensure_pack(images, pack_dir, storage, max_side)
        self._index = {image: index for index, image in enumerate(images)}
        check_sizes(
            pairs, {x: self.pack.source_size(i) for x, i in self._index.items()}, "training"
        )
        self.fingerprint = digest(self.pack.fingerprint, *(pair.name for pair in self.pairs))

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, position: int) -> Sample:
        """Float32 ``degraded`` and ``clean``, ``3 x H x W``."""
        epoch, offset = divmod(position, len(self))
        pair = self.pairs[_order(self.seed, epoch, len(self))[offset]]
        rng = np.random.default_rng([self.seed, 1, position])
        sample = self._read(pair, rng)
        for transform in self.transforms:
            sample = transform(sample, rng)
        return {
            side: convert(np.ascontiguousarray(pixels.transpose(2, 0, 1)), np.float32)
            for side, pixels in pair.complete(sample, rng).items()
        }

    def validation(self, max_pairs: int | None) -> WholePairs:
        """The held-out pairs, whole, read from the pack."""
        pairs = scenes.at_most(self.held_out, max_pairs)
        return WholePairs(pairs, lambda pair: pair.complete(self._read(pair, None)))

    def _read(self, pair: Pair, rng: np.random.Generator | None) -> Sample:
        indices = {side: self._index[image] for side, image in pair.images.items()}
        (height, width), corners = common_centre({s: self.pack.size(i) for s, i in indices.items()})
        top, left, rows, columns = 0, 0, height, width
        if rng and self.crop:
            rows, columns = min(height, self.crop), min(width, self.crop)
            top, left = (int(rng.integers(n + 1)) for n in (height - rows, width - columns))
        sample = {
            side: self.pack.read(indices[side], (y + top, x + left, rows, columns))
            for side, (y, x) in corners.items()
        }
        if rng and self.crop and min(rows, columns) < self.crop:
            padding = (0, self.crop - rows), (0, self.crop - columns), (0, 0)
            sample = {side: np.pad(pixels, padding, "symmetric") for side, pixels in sample.items()}
        return sample


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> Any:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)


def _images(pairs: Sequence[Pair]) -> list[ImageFile]:
    return list(dict.fromkeys(image for pair in pairs for image in pair.images.values()))
