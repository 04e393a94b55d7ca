"""Samples for training, validation and testing.

A training sample is a pure function of the ``Draw`` that asks for it. So a run resumes anywhere at
once, whatever the number of workers or processes.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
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
from foanet_plugin.errors import ConfigError, DataError, FoanetError, examples
from foanet_plugin.jobs import threaded
from foanet_plugin.media.pixels import convert
from foanet_plugin.registry import DATASETS, TRANSFORMS

log = logging.getLogger(__name__)


class Draw(int):
    """A sample's index, with the seed of its crop and augmentation. Any data set can take it."""

    entropy: Sequence[int]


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


@DATASETS.register_module()
class ScoringSet:
    """Whole pairs to validate or test on: ``name``, ``degraded`` and ``clean``.

    The images are ``3 x H x W`` RGB arrays, in their own bit depth.

    Args:
        pairs: Config of a registered ``PairSource``. Without it the set is empty, and validation
            takes the pairs that the training set holds out.
        data_root: The folder that holds the data sets.
        max_pairs: Use a fixed random choice of this many pairs.
        name: Tells this set's scores from another's.
    """

    def __init__(
        self,
        pairs: Mapping[str, Any] | None = None,
        data_root: str | Path = "data",
        max_pairs: int | None = None,
        name: str | None = None,
    ) -> None:
        listed = list_pairs(pairs, Path(data_root).expanduser(), name or "test") if pairs else []
        self.pairs = scenes.at_most(listed, max_pairs)
        self.read: Callable[[Pair], Sample] = Pair.read
        self.metainfo = dict(name=name, fingerprint="")
        checked_sizes(self.pairs, name or "test")
        if len(self.pairs) < len(listed):
            log.info("Scoring %d of %d pairs, as max_pairs asks.", len(self.pairs), len(listed))

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> dict[str, Any]:
        pair = self.pairs[index]
        images = {side: pixels.transpose(2, 0, 1) for side, pixels in self.read(pair).items()}
        return dict(images, name=pair.name)


@DATASETS.register_module()
class TrainingSet:
    """Packed pairs, split by scene. A sample is float32 ``degraded`` and ``clean``, ``3 x H x W``.

    Args:
        pairs: Config of a registered ``PairSource``.
        data_root: The folder that holds the data sets.
        pack_dir: The folder for packs.
        hold_out: The share of pairs to keep for validation.
        max_pairs: Use a fixed random choice of this many pairs, validation included.
        crop: Side of the random crop; smaller images are padded. None takes whole images.
        max_side: Shrink larger images to this when packing.
        transforms: Configs by name, applied in order after the crop; None removes one.
        storage: ``raw``, or ``encoded`` for sets too large for that.
    """

    def __init__(
        self,
        pairs: Mapping[str, Any] | None = None,
        data_root: str | Path = "data",
        pack_dir: str | Path = "work_dirs/packs",
        hold_out: float = 0,
        max_pairs: int | None = None,
        crop: int | None = 200,
        max_side: int | None = None,
        transforms: Mapping[str, Mapping[str, Any] | None] | None = None,
        storage: str = "raw",
    ) -> None:
        if not pairs:
            raise ConfigError(
                "The config sets no train_dataloader.dataset.pairs. Add it, inherit a recipe that "
                "has one, or give --degraded and --clean folders."
            )
        if not isinstance(transforms or {}, Mapping):
            raise ConfigError("transforms are written by name, as dict(flip=dict(type=...)).")
        self.crop = crop
        self.transforms = [TRANSFORMS.build(cfg) for cfg in (transforms or {}).values() if cfg]
        chosen = choose_pairs(pairs, Path(data_root).expanduser(), max_pairs)
        self.pairs, self.held_out = scenes.split(chosen, hold_out)
        images = _images(chosen)
        self.pack = ensure_pack(images, Path(pack_dir).expanduser(), storage, max_side)
        self._index = {image: index for index, image in enumerate(images)}
        sizes = {image: self.pack.source_size(index) for image, index in self._index.items()}
        check_sizes(chosen, sizes, "training")
        fingerprint = digest(self.pack.fingerprint, *(pair.name for pair in self.pairs))
        self.metainfo = dict(fingerprint=fingerprint)

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> Sample:
        pair = self.pairs[index]
        rng = np.random.default_rng(index.entropy if isinstance(index, Draw) else _entropy())
        sample = self._read(pair, rng)
        for transform in self.transforms:
            sample = transform(sample, rng)
        return {
            side: convert(np.ascontiguousarray(pixels.transpose(2, 0, 1)), np.float32)
            for side, pixels in pair.complete(sample, rng).items()
        }

    def validation(self, max_pairs: int | None = None, name: str | None = None) -> ScoringSet:
        """The held-out pairs, whole, read from the pack."""
        held = ScoringSet(name=name)
        held.pairs, held.read = scenes.at_most(self.held_out, max_pairs), self._read_whole
        held.metainfo.update(self.metainfo)
        return held

    def _read_whole(self, pair: Pair) -> Sample:
        return pair.complete(self._read(pair, None))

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


def _entropy() -> list[int]:
    """For a plain index. MMEngine seeds a worker alike in every epoch, but PyTorch does not."""
    from torch.utils.data import get_worker_info

    return [np.random.randint(2**31), worker.seed if (worker := get_worker_info()) else 0]


def _images(pairs: Sequence[Pair]) -> list[ImageFile]:
    return list(dict.fromkeys(image for pair in pairs for image in pair.images.values()))
