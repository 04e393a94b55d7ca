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
from foanet_plugin.media.pixels import Pixels, convert
from foanet_plugin.metrics import Protocol

log = logging.getLogger(__name__)


def pairs_to_score(restored: Path, clean: Path | None) -> list[Pair]:
    """Pair two folders by the data sets' rules, or take two files as one pair.

    With no ground truth each image is paired with itself, for metrics that need none.
    """
    if clean is None:
        paths = {restored.stem: restored} if restored.is_file() else images_in(restored)
        pairs = [Pair(name, name, ImageFile(x), ImageFile(x)) for name, x in paths.items()]
    elif restored.is_file() and clean.is_file():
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
        return score_pair(pair, sample["degraded"], sample["clean"], protocol)

    return threaded(score, pairs)


def score_pair(pair: Pair, restored: Pixels, clean: Pixels, protocol: Protocol) -> Row:
    """The row of one result. Both images are RGB, each in its own bit depth."""
    images = (np.ascontiguousarray(convert(x, np.float32)) for x in (restored, clean))
    try:
        return Row(pair.name, protocol.score(*images), digest(clean))
    except ValueError as error:
        what = " against ".join(dict.fromkeys(map(str, (pair.degraded or pair.name, pair.clean))))
        raise DataError(f"Cannot score {what}: {error}. Leave it out.") from error
