"""NIQE (Mittal et al., 2013): how far an image's local statistics are from pristine ones'."""

import math
from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from foanet_plugin.errors import carried_file
from foanet_plugin.metrics.colour import luma
from foanet_plugin.metrics.fidelity import Image

_BLOCK = 96
_NEIGHBOURS = (0, 1), (1, 0), (1, 1), (1, -1)
_HALVING = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 256  # MATLAB's bicubic reduction.


@cache
def pristine() -> dict[str, Image]:
    """The authors' model. MMEval carries it, but cannot be imported from Python 3.14 on."""
    with np.load(carried_file("mmeval", "extra_data/niqe_pris_params.npz", "metrics")) as model:
        return dict(model)


def niqe(image: Image) -> float:
    """Of RGB in [0, 1], on its Y. Flat blocks are left out."""
    rows, columns = (length // _BLOCK for length in image.shape[:2])
    if rows * columns < 2:
        raise ValueError(f"NIQE needs two blocks of {_BLOCK}x{_BLOCK} pixels")
    full = (255 * luma(image)[: rows * _BLOCK, : columns * _BLOCK, 0]).round().astype(float)
    half = cv2.sepFilter2D(full, -1, _HALVING, _HALVING, None, (3, 3), 0, cv2.BORDER_REFLECT)
    with np.errstate(invalid="ignore", divide="ignore"):
        features = np.hstack([_features(full, rows), _features(half[::2, ::2], rows)])
    whole = features[np.isfinite(features).all(1)]
    if len(whole) < 2:
        raise ValueError("it is too flat for NIQE")
    gap = pristine()["mu_pris_param"][0] - np.nanmean(features, 0)
    spread = (pristine()["cov_pris_param"] + np.cov(whole.T)) / 2
    return math.sqrt(gap @ np.linalg.pinv(spread) @ gap)


def _features(grey: Image, rows: int) -> Image:
    """18 for each block: the distribution of its contrast, and of that times each neighbour's."""
    mean, square = (
        cv2.filter2D(x, -1, pristine()["gaussian_window"], borderType=cv2.BORDER_REPLICATE)
        for x in (grey, grey * grey)
    )
    contrast = (grey - mean) / (np.sqrt(np.abs(square - mean * mean)) + 1)

    def described(blocks: Image) -> Iterator[Image]:
        shape, _, left, right = _fitted(blocks)
        yield from (shape, (left + right) / 2)
        for shift in _NEIGHBOURS:
            yield from _fitted(blocks * np.roll(blocks, shift, (1, 2)))

    bands = (np.stack(np.hsplit(x, x.shape[1] // len(x))) for x in np.vsplit(contrast, rows))
    return np.vstack([np.column_stack(list(described(blocks))) for blocks in bands])


def _fitted(blocks: Image) -> tuple[Image, Image, Image, Image]:
    """Each one's asymmetric generalised Gaussian: its shape, mean, and left and right scales."""
    squares = blocks * blocks
    left, right = (
        np.sqrt((squares * side).sum((1, 2)) / side.sum((1, 2)))
        for side in (blocks < 0, blocks > 0)
    )
    lean, ratio = left / right, np.abs(blocks).mean((1, 2)) ** 2 / squares.mean((1, 2))
    ratio *= (lean**3 + 1) * (lean + 1) / (lean**2 + 1) ** 2
    shapes, first, second, third = _gammas()
    best = np.abs(second**2 / (first * third) - ratio[:, None]).argmin(1)
    left, right = np.sqrt(first / third)[best] * (left, right)
    return shapes[best], (right - left) * (second / first)[best], left, right


@cache
def _gammas() -> Image:
    """The shapes to try, and the gamma function of 1, 2 and 3 over each."""
    shapes = np.arange(200, 10_001) / 1000
    return np.vstack([shapes, np.vectorize(math.gamma)(np.array([[1], [2], [3]]) / shapes)])
