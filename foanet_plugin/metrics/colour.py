"""Luma and the CIEDE2000 colour difference, on float32 ``H x W x 3`` sRGB in [0, 1]."""

import math

import cv2
import numpy as np

from foanet_plugin.metrics.fidelity import Image

_RGB_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_D65 = np.array([[0.95047], [1.0], [1.08883]])
_BAND_PIXELS = 20_000
_DEGREE = math.pi / 180


def luma(rgb: Image) -> Image:
    """BT.601 studio-range Y as ``H x W x 1``, which is what papers mean by scoring on Y."""
    return cv2.transform(rgb, np.array([[65.481, 128.553, 24.966, 16]]) / 255)[..., None]


def ciede2000(a: Image, b: Image) -> float:
    """The mean colour difference under D65; about 1 is just noticeable."""
    rows = max(1, _BAND_PIXELS // a.shape[1])
    total = sum(
        _difference(_lab(a[top : top + rows]), _lab(b[top : top + rows])).sum(dtype=np.float64)
        for top in range(0, len(a), rows)
    )
    return float(total / (a.shape[0] * a.shape[1]))


def _lab(rgb: Image) -> tuple[Image, Image, Image]:
    linear = np.where(rgb > 0.04045, cv2.pow((rgb + 0.055) / 1.055, 2.4), rgb / 12.92)
    xyz = cv2.transform(linear, _RGB_TO_XYZ / _D65)
    x, y, z = cv2.split(np.where(xyz > 0.008856, cv2.pow(xyz, 1 / 3), 7.787 * xyz + 16 / 116))
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def _vividness(chroma: Image) -> Image:
    seventh = cv2.pow(chroma, 7)
    return np.sqrt(seventh / (seventh + 25.0**7))


def _difference(first: tuple[Image, ...], second: tuple[Image, ...]) -> Image:
    (l1, a1, b1), (l2, a2, b2) = first, second
    stretch = 1.5 - 0.5 * _vividness((cv2.magnitude(a1, b1) + cv2.magnitude(a2, b2)) / 2)
    a1, a2 = a1 * stretch, a2 * stretch
    c1, c2 = cv2.magnitude(a1, b1), cv2.magnitude(a2, b2)
    turn = np.arctan2(a1 * b2 - a2 * b1, a1 * a2 + b1 * b2)
    hue = np.arctan2(b1, a1) + turn / 2
    hue[hue < 0] += 2 * math.pi
    chroma, from_middle = (c1 + c2) / 2, np.square((l1 + l2) / 2 - 50)
    hue_weight = (
        1
        - 0.17 * np.cos(hue - 30 * _DEGREE)
        + 0.24 * np.cos(2 * hue)
        + 0.32 * np.cos(3 * hue + 6 * _DEGREE)
        - 0.20 * np.cos(4 * hue - 63 * _DEGREE)
    )
    dl = (l2 - l1) / (1 + 0.015 * from_middle / np.sqrt(20 + from_middle))
    dc = (c2 - c1) / (1 + 0.045 * chroma)
    dh = 2 * np.sqrt(c1 * c2) * np.sin(turn / 2) / (1 + 0.015 * chroma * hue_weight)
    blueness = np.exp(-np.square((hue / _DEGREE - 275) / 25).clip(max=40))
    rotation = -2 * _vividness(chroma) * np.sin(60 * _DEGREE * blueness)
    return np.sqrt(dl * dl + dc * dc + dh * dh + rotation * dc * dh)
