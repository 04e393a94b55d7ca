"""Runs the kernels of a network that works by maps, on RGB arrays and on a video's planes."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from foanet_plugin.inference.device import compute_threads
from foanet_plugin.inference.kernels import correcting, resizing
from foanet_plugin.media.pixels import Pixels, peak
from foanet_plugin.media.planes import Planes

_PIECE_SAMPLES = 400_000  # Less work than this is not worth waking a thread for.


def thumbnail(frame: Pixels | Planes, side: int) -> Pixels:
    """Upright float32 RGB of ``side x side x 3`` in [0, 1]."""
    if not isinstance(frame, Planes):
        return _shrunk(frame, side, peak(frame.dtype))
    yuv = np.dstack([_shrunk(plane[..., None], side, 1.0) for plane in frame.samples])
    matrix = frame.coding.to_rgb
    return frame.orientation.shown((yuv @ matrix[:, :3].T + matrix[:, 3]).clip(0, 1))


def correct(frame: Pixels | Planes, maps: Pixels) -> Any:
    """Apply upright float32 ``h x w x 10`` maps, giving the same shape and type."""
    if not isinstance(frame, Planes):
        out = np.empty(frame.shape, frame.dtype)
        arguments = _rows(frame), _widened(maps, frame.shape[1]), peak(frame.dtype)
        _share(correcting.correct_rgb, len(out), out.size, out.reshape(len(out), -1), *arguments)
        return out
    planes = tuple(np.empty(plane.shape, plane.dtype) for plane in frame.samples)
    wide = _widened(frame.orientation.stored(maps), frame.shape[1] // 2)
    *matrices, bits = frame.coding
    to_rgb, to_yuv = (tuple(map(tuple, matrix)) for matrix in matrices)
    given = tuple(map(_rows, frame.samples)), wide, to_rgb, to_yuv, 2.0**bits - 1
    _share(correcting.correct_yuv, len(planes[1]), 3 * planes[0].size, planes, *given)
    return replace(frame, samples=planes)


def _shrunk(image: Pixels, side: int, white: float) -> Pixels:
    out = np.empty((side, side, image.shape[2]), np.float32)
    _share(resizing.thumbnail, side, image.size // 4, out, _rows(image), white)
    return out


def _widened(maps: Pixels, width: int) -> Pixels:
    wide = np.empty((len(maps), maps.shape[2], width), np.float32)
    _share(resizing.widen, len(wide), wide.size // 2, wide, maps.swapaxes(1, 2).copy())
    return wide


def _rows(image: Pixels) -> Pixels:
    rows = np.ascontiguousarray(image).reshape(len(image), -1)
    rows.flags.writeable = False  # Numba would compile once more for writeable arrays.
    return rows


def _share(kernel: Callable[..., None], rows: int, cost: int, out: Any, *arguments: Any) -> None:
    """Fill ``out`` in runs of rows, each taken by whichever thread is free.

    A thread that a busy process keeps from its core thus holds up one run at most. The ``cost`` is
    in corrected samples.
    """
    threads = max(1, min(compute_threads(), cost // _PIECE_SAMPLES))
    step = -(-rows // (4 * threads if threads > 1 else 1))
    starts = iter(range(0, rows, step))

    def work() -> None:
        for first in starts:
            kernel(out, first, min(first + step, rows), *arguments)

    helpers = [_pool(os.getpid()).submit(work) for _ in range(threads - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), "foanet")
