"""PSNR and SSIM, on float32 ``H x W x C`` images in [0, 1]."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]

MAX_PSNR = 100.0
SSIM_VARIANTS = {
    "gaussian": "11-tap Gaussian, sigma 1.5, population variance, valid region",
    "uniform": "7x7 uniform window, sample variance, valid region",
    "padded": "11-tap Gaussian, zero padding, whole map",
    "downsampled": "11-tap Gaussian, valid region, after pooling to about 256 pixels",
}
_TILE = 160  # Tiles of this side keep the temporaries in cache.


def psnr(a: Image, b: Image) -> float:
    """``-10 log10(mean squared error)``; identical images score ``MAX_PSNR``.

    >>> round(psnr(np.zeros((2, 2, 3), "f"), np.full((2, 2, 3), 0.1, "f")), 3)
    20.0
    """
    error = cv2.norm(a, b, cv2.NORM_L2SQR) / a.size
    if not math.isfinite(error):
        raise ValueError("some pixels are not finite")
    return min(MAX_PSNR, -10 * math.log10(error)) if error else MAX_PSNR


def ssim(a: Image, b: Image, variant: str = "gaussian") -> float:
    """Structural similarity under one of ``SSIM_VARIANTS``, averaged over channels."""
    window, correction = cv2.getGaussianKernel(11, 1.5), 1.0
    if variant == "uniform":
        window, correction = np.full(7, 1 / 7), 49 / 48
    elif variant == "padded":
        a, b = (np.pad(image, ((5, 5), (5, 5), (0, 0))) for image in (a, b))
    elif variant == "downsampled":
        factor = max(1, round(min(a.shape[:2]) / 256))
        a, b = _pool(a, factor), _pool(b, factor)
    edge = len(window) - 1
    height, width = a.shape[0] - edge, a.shape[1] - edge
    if min(height, width) < 1:
        raise ValueError(f"SSIM needs at least {len(window)}x{len(window)} pixels")
    tiles = (
        np.s_[top : top + _TILE + edge, left : left + _TILE + edge]
        for top in range(0, height, _TILE)
        for left in range(0, width, _TILE)
    )
    total = sum(_ssim_sum(a[tile], b[tile], window, correction) for tile in tiles)
    return total / (height * width * a.shape[2])


def _ssim_sum(a: Image, b: Image, window: Image, correction: float) -> float:
    reach = len(window) // 2

    def blur(image: Image) -> Image:
        return cv2.sepFilter2D(image, -1, window, window)[reach:-reach, reach:-reach]

    # In terms of the difference, and about the mean, float32 loses nothing that matters.
    centre = np.float32(a[::4, ::4].mean())
    difference, a, b = a - b, a - centre, b - centre
    mean_a, mean_b = blur(a), blur(b)
    shift = np.square(mean_a - mean_b)
    spread = blur(difference * difference) - shift
    covariance = blur(a * b) - mean_a * mean_b
    luminance = 1 - shift / (shift + 2 * (mean_a + centre) * (mean_b + centre) + 0.01**2)
    structure = 1 - spread / (spread + 2 * covariance + 0.03**2 / correction)
    return float((luminance * structure).sum(dtype=np.float64))


def _pool(image: Image, factor: int) -> Image:
    """Adaptive average pooling, whose bins overlap where the size does not divide."""
    for axis in (0, 1):
        size = image.shape[axis]
        count = size // factor
        bins = [range(i * size // count, -(-(i + 1) * size // count)) for i in range(count)]
        image = np.stack([image.take(list(part), axis).mean(axis) for part in bins], axis)
    return image
