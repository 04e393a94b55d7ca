"""Scores a restorer's results, or any method's saved images, against clean ones."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from foanet_plugin.datasets import TwoFolders
from foanet_plugin.datasets.pairs import ImageFile, Pair, Sample, digest
from foanet_plugin.datasets.samples import checked_sizes
from foanet_plugin.datasets.sources.matching import images_in
from foanet_plugin.errors import DataError, examples
from foanet_plugin.evaluation.results import Row
from foanet_plugin.jobs import threaded
from foanet_plugin.media.images import Picture, write_picture
from foanet_plugin.media.pixels import Pixels, convert
from foanet_plugin.metrics import Protocol

log = logging.getLogger(__name__)


def score_restorer(
    restore: Callable[[Pixels], Pixels],
    pairs: Sequence[Pair],
    read: Callable[[Pair], Sample],
    protocol: Protocol,
    save_dir: Path | None = None,
) -> Iterator[Row]:
    """A row for each pair, with the untouched input's scores as ``input_*``.

    Results are rounded to the input's bit depth first, so a saved PNG scores the same.
    """
    if save_dir:
        _check_save_dir(save_dir, pairs)
    for pair in pairs:
        sample = read(pair)
        restored = restore(sample["degraded"])
        if save_dir:
            write_picture(save_dir / f"{pair.name}.png", Picture(restored))
        yield _row(pair, protocol, sample["clean"], {"": restored, "input_": sample["degraded"]})


def pairs_to_score(restored: Path, clean: Path) -> list[Pair]:
    """Pair two folders by the data sets' rules, or take two files as one pair."""
    if restored.is_file() and clean.is_file():
        pairs = [Pair(restored.stem, clean.stem, ImageFile(clean), ImageFile(restored))]
    else:
        pairs = TwoFolders(str(restored), str(clean)).pairs(Path())
        if unused := set(images_in(clean).values()) - {pair.clean.path for pair in pairs}:
            log.warning(
                "%d clean images have no result: %s.", len(unused), examples(sorted(unused))
            )
    checked_sizes(pairs, "scored")
    return pairs


def score_files(pairs: Sequence[Pair], protocol: Protocol) -> Iterator[Row]:
    """A row for each pair, whose degraded side is some method's result."""

    def score(pair: Pair) -> Row:
        sample = pair.read()
        return _row(pair, protocol, sample["clean"], {"": sample["degraded"]})

    return threaded(score, pairs)


def _row(pair: Pair, protocol: Protocol, clean: Pixels, images: dict[str, Pixels]) -> Row:
    truth = np.ascontiguousarray(convert(clean, np.float32))

    def score(image: Pixels) -> dict[str, float]:
        try:
            return protocol.score(np.ascontiguousarray(convert(image, np.float32)), truth)
        except ValueError as error:
            raise DataError(f"Cannot score {pair.clean}: {error}. Remove the pair.") from error

    each = zip(images, threaded(score, images.values()), strict=True)
    scores = {prefix + name: value for prefix, found in each for name, value in found.items()}
    return Row(pair.name, scores, digest(clean))


def _check_save_dir(folder: Path, pairs: Sequence[Pair]) -> None:
    homes = {image.path.parent for pair in pairs for image in pair.images.values()}
    targets = {(folder / pair.name).parent for pair in pairs}
    if {home.resolve() for home in homes} & {target.resolve() for target in targets}:
        raise DataError(f"{folder} holds the data set's own images. Choose another --save-dir.")
