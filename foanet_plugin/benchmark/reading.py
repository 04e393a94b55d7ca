"""Reading training crops, and scoring, against the usual ways of doing them."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import lmdb
import numpy as np

from foanet_plugin.benchmark.timing import Bench, Ratio, scene
from foanet_plugin.datasets.samples import TrainingSet
from foanet_plugin.datasets.storage import database
from foanet_plugin.errors import require
from foanet_plugin.evaluation import pairs_to_score, score_files
from foanet_plugin.media.compression import compress, decompress
from foanet_plugin.media.images import Picture, write_picture
from foanet_plugin.media.pixels import convert
from foanet_plugin.metrics import Protocol

_PAIRS = 48


def write_pairs(bench: Bench, folder: Path, count: int) -> None:
    """An ITS-like set of 620x460 PNGs."""
    for number in range(count):
        clean = scene(*bench.size(620, 460), seed=number)
        write_picture(folder / "clear" / f"{number}.png", Picture(clean))
        write_picture(folder / "hazy" / f"{number}_1.png", Picture(clean // 2 + 100))


def reading_and_scoring(bench: Bench) -> Iterator[Ratio]:
    """Crops with a warm and a cold cache, and ``foanet score``'s loop."""
    with tempfile.TemporaryDirectory(dir=".") as name:  # Not /tmp, which may be memory.
        write_pairs(bench, Path(name), _PAIRS)
        yield from _crops(bench, Path(name))
        yield _scoring(bench, Path(name))


def _crops(bench: Bench, folder: Path) -> Iterator[Ratio]:
    side, _ = bench.size(200, 200)
    dataset = dict(type="TwoFolders", degraded="hazy", clean="clear")
    data = TrainingSet(dataset, folder, folder / "packs", crop=side)
    png = folder / "png.lmdb"
    with lmdb.open(str(png), 1 << 30) as handle, handle.begin(write=True) as transaction:
        for index, pair in enumerate(data.pairs):
            for name, pixels in pair.read().items():
                transaction.put(f"{index}{name}".encode(), compress(pixels))

    def ours(cold: bool) -> None:
        if cold:
            _evict(data.pack.path)
            data.pack.reopen()
        for index in np.random.default_rng(0).permutation(_PAIRS):
            data[index]

    def theirs(cold: bool) -> None:
        if cold:
            _evict(png)
        with database.reader(png).begin(buffers=True) as transaction:
            for index in np.random.default_rng(0).permutation(_PAIRS):
                for name in ("degraded", "clean"):
                    pixels = decompress(transaction.get(f"{index}{name}".encode()))
                    convert(pixels[:side, :side], np.float32)

    for cold in (False, True) if hasattr(os, "posix_fadvise") else (False,):
        seconds, other = bench.race(partial(ours, cold), partial(theirs, cold))
        work = f"{_PAIRS} pairs of {side}x{side} crops, {'cold' if cold else 'warm'} cache"
        yield Ratio(
            work, "PNG in LMDB", seconds, other, notes=dict(crops_a_second=2 * _PAIRS / seconds)
        )


def _evict(path: Path) -> None:
    database.close(path)
    with (path / "data.mdb").open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _scoring(bench: Bench, folder: Path) -> Ratio:
    metrics, io = require("skimage.metrics", "demo"), require("skimage.io", "demo")
    pairs = pairs_to_score(folder / "hazy", folder / "clear")[:16]
    gaussian: dict[str, Any] = dict(gaussian_weights=True, use_sample_covariance=False)

    def loop() -> None:
        for pair in pairs:
            a, b = (io.imread(image.path) for image in pair.images.values())
            metrics.peak_signal_noise_ratio(a, b)
            metrics.structural_similarity(a, b, channel_axis=2, **gaussian)

    times = bench.race(lambda: list(score_files(pairs, Protocol())), loop)
    return Ratio(f"Scoring {len(pairs)} pairs of PNGs", "a scikit-image loop", *times)
