"""Keeps the pixels under zero alpha, whose colour is arbitrary, out of a restoration."""

from collections.abc import Callable
from typing import Any

import numpy as np

from foanet_plugin.media.pixels import Pixels

_CHUNK = 1_000_000  # Hidden pixels filled at a time, which bounds the memory for their indices.


def visible_part(rgb: Pixels, alpha: Pixels) -> tuple[Pixels, Callable[[Pixels], Pixels]]:
    """An image made of the visible pixels alone, and how to put its result back among the rest.

    It is cut to their bounds. What is still hidden there is filled with their mirror image, which
    has their colours and their contrast, where any flat fill would look like haze.
    """
    visible = alpha > 0
    if visible.all():
        return rgb, lambda result: result
    box = _bounds(visible.any(1)), _bounds(visible.any(0))
    part, shown = rgb[box].copy(), visible[box]
    if shown.any() and not shown.all():
        _fill(part, shown)

    def put_back(result: Pixels) -> Pixels:
        whole = rgb.copy()
        np.copyto(whole[box], result, where=shown[..., None])
        return whole

    return part, put_back


def _bounds(flags: Any) -> slice:
    found = np.flatnonzero(flags)
    return slice(found[0], found[-1] + 1) if len(found) else slice(0, 1)


def _fill(image: Pixels, visible: Pixels) -> None:
    """Mirror through the nearest visible pixel, less far where that would land on a hidden one."""
    import cv2

    hidden = np.ascontiguousarray(~visible)
    _, labels = cv2.distanceTransformWithLabels(
        hidden.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    height, width = visible.shape
    places = np.flatnonzero(visible)  # Labels count the visible pixels in reading order, from 1.
    rows = max(1, _CHUNK // width)
    for top in range(0, height, rows):
        y, x = np.nonzero(hidden[top : top + rows])
        y += top
        edge_y, edge_x = np.divmod(places[labels[y, x].astype(np.intp) - 1], width)
        for halvings in (0, 1, 2, 4, 32):  # The last gives the nearest pixel itself.
            to_y = edge_y + ((edge_y - y) / 2**halvings).astype(np.intp)
            to_x = edge_x + ((edge_x - x) / 2**halvings).astype(np.intp)
            found = (to_y >= 0) & (to_y < height) & (to_x >= 0) & (to_x < width)
            found[found] = visible[to_y[found], to_x[found]]
            image[y[found], x[found]] = image[to_y[found], to_x[found]]
            y, x, edge_y, edge_x = (values[~found] for values in (y, x, edge_y, edge_x))
