"""The full-size steps of a network that works by maps, on arrays and with no float copy."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from foanet_plugin.media.pixels import Pixels, peak
from foanet_plugin.networks.kernels import frames

_PIECE_SAMPLES = 400_000  # Less work than this is not worth waking a thread for.


def thumbnail(rgb: Pixels, side: int, threads: int) -> Pixels:
    """Float32 ``side x side x 3`` in [0, 1]."""
    out = np.empty((side, side, 3), np.float32)
    _share(frames.thumbnail, _pieces(rgb, threads), out, _rows(rgb), peak(rgb.dtype))
    return out


def correct(rgb: Pixels, maps: Pixels, threads: int) -> Pixels:
    """Apply float32 ``MAPS x h x w`` correction maps, giving the same shape and type."""
    wide = np.empty((maps.shape[1], len(maps), rgb.shape[1]), np.float32)
    _share(frames.widen, _pieces(wide, threads), wide, maps.swapaxes(0, 1).copy())
    out = np.empty(rgb.shape, rgb.dtype)
    rows = out.reshape(len(out), -1)
    _share(frames.correct, _pieces(rgb, threads), rows, _rows(rgb), wide, peak(rgb.dtype))
    return out


def _rows(rgb: Pixels) -> Pixels:
    rows = np.ascontiguousarray(rgb).reshape(len(rgb), -1)
    rows.flags.writeable = False  # Numba would compile once more for writeable arrays.
    return rows


def _pieces(work: Pixels, threads: int) -> int:
    return max(1, min(threads, work.size // _PIECE_SAMPLES))


def _share(kernel: Callable[..., None], threads: int, out: Pixels, *arguments: Any) -> None:
    """Fill ``out`` in runs of rows, each taken by whichever thread is free.

    A thread that a busy process keeps from its core thus holds up one run at most.
    """
    step = -(-len(out) // (4 * threads if threads > 1 else 1))
    starts = iter(range(0, len(out), step))

    def work() -> None:
        for first in starts:
            kernel(out, first, min(first + step, len(out)), *arguments)

    helpers = [_pool(os.getpid()).submit(work) for _ in range(threads - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), "foanet")
