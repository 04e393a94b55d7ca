"""Scores any method's saved images against clean ones."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from foanet_plugin.datasets import TwoFolders
from foanet_plugin.datasets.pairs import ImageFile, Pair, digest
from foanet_plugin.datasets.samples import checked_sizes
from foanet_plugin.datasets.sources.matching import images_in
from foanet_plugin.errors import DataError, examples
from foanet_plugin.evaluation.results import Row
from foanet_plugin.jobs import threaded
from foanet_plugin.media.pixels import convert
from foanet_plugin.metrics import Protocol

log = logging.getLogger(__name__)

_SIDES = "degraded", "clean"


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
        images = (np.ascontiguousarray(convert(sample[side], np.float32)) for side in _SIDES)
        try:
            return Row(pair.name, protocol.score(*images), digest(sample["clean"]))
        except ValueError as error:
            raise DataError(
                f"Cannot score {pair.degraded} against {pair.clean}: {error}. Remove the pair."
            ) from error

    return threaded(score, pairs)
