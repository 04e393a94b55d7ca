"""Finds the picture inside bars, pillars or a frame."""

import numpy as np

from foanet_plugin.inference.frames import Frame, on_host
from foanet_plugin.media.pixels import Pixels, convert

_SAMPLES = 48  # Along a row.
_WIDEST = 0.45  # Of the frame, for one bar.
_FLAT = 0.025  # A bar's pixels are this close to its colour,
_STEP = 0.06  # and most of the picture's first rows are this far from it.
_BLACK = 0.1
_RINGING = 8  # Rows next to an edge that compression disturbs.


def inside_borders(frame: Frame) -> tuple[slice, slice]:
    """The rows and columns that are left without the borders.

    >>> inside_borders(np.pad(np.ones((16, 8, 3)), [(2, 1), (0, 0), (0, 0)]))
    (slice(2, 18, None), slice(0, 8, None))
    """
    rows = _between_bars(frame)
    columns = _between_bars(frame[rows].swapaxes(0, 1))
    if columns.stop - columns.start < frame.shape[1]:  # Wide pillars hide the edge of a bar.
        rows = _between_bars(frame[:, columns])
    return rows, columns


def _between_bars(frame: Frame) -> slice:
    rows = on_host(frame[:, :: -(-frame.shape[1] // _SAMPLES)])
    count = int(_WIDEST * len(rows)) + 1
    first, last = _bar(rows[:count]), _bar(rows[::-1][:count])
    if not (first and last) and convert(rows[0 if first else -1], np.float32).mean() > _BLACK:
        return slice(0, len(rows))  # One pale bar may be the sky over a sea or a roof.
    return slice(first, len(rows) - last)


def _bar(rows: Pixels) -> int:
    """How many of the first rows are one colour, but for any lettering, up to a sharp edge."""
    edge = convert(rows[0], np.float32)
    colour = edge.mean(0)
    if np.abs(edge - colour).max() > _STEP:
        return 0
    planes = np.abs(convert(rows.transpose(2, 0, 1).copy(), np.float32) - colour[:, None, None])
    distances = np.sort(planes.max(0))
    usual = distances[:, distances.shape[1] // 2]
    end = int((usual > _FLAT).argmax())
    step = usual[end : end + _RINGING].max()
    if not end or step < _STEP:
        return 0
    start = end + int((usual[end:] > step / 2).argmax())
    return start if distances[max(0, start - 2)].mean() < step / 8 else 0
