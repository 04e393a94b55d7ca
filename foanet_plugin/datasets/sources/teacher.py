"""A cautious dark-channel method, whose results serve as targets.

The usual method takes one airlight for the whole picture, and so darkens and stains every sky that
differs from it. Here the airlight is a smooth field that equals the picture wherever that is blank
and bright. Those parts stay as they are, and what shows through them gains contrast.
"""

import cv2
import numpy as np

from foanet_plugin.media.pixels import Pixels
from foanet_plugin.networks.dark_channel import guided_coefficients

_MOST_GAIN = 3.5
_SHADOW = 0.3  # A veil below this share of the airlight is mostly the scene's own shadow.
_FAINT = 0.004  # Detail below this is noise.


def taught(hazy: Pixels, removal: float) -> Pixels:
    """Float32 RGB of about 500 pixels a side, less ``removal`` of its veil."""
    grey = hazy.mean(2)
    smooth = _blurred(grey, 1)
    detail = _blurred(np.abs(smooth - _blurred(grey, 3)), 6)
    blank = 1 / (1 + (detail / _FAINT) ** 4)
    airlight = _airlight(hazy, smooth, blank)
    veiled = (hazy / (airlight + 1e-3)).min(2).clip(max=1)
    opened = cv2.morphologyEx(veiled, cv2.MORPH_OPEN, np.ones((15, 15), np.uint8))
    a, b = guided_coefficients(veiled, opened, lambda x: cv2.blur(x, (41, 41)), 1e-2)
    veil = np.minimum(a * veiled + b, _blurred(veiled, 1.5)).clip(0)
    veil *= np.tanh(veil / _SHADOW)
    gain = 1 / (1 - removal * veil).clip(1 / _MOST_GAIN)
    showing = 0.4 + 0.6 * np.tanh(6 * _blurred(1 - blank, 70))  # Elsewhere gain only shows banding.
    darker = ((gain - 1) * showing)[..., None] * (airlight - hazy)
    # What is brighter than the fog is a lamp, and no shadow may lose all of its light.
    room = np.where(darker > 0, 0.85 * hazy, 0.3 * (1 - hazy)) + 1e-4
    return hazy - room * np.tanh(darker / room)


def _airlight(hazy: Pixels, smooth: Pixels, blank: Pixels) -> Pixels:
    """The colour of the nearest open fog, spread from coarse to fine."""
    bright = (smooth / (np.quantile(smooth, 0.92) + 1e-6)).clip(max=1) ** 8 + 1e-12
    weight = bright * (blank + 0.02)
    airlight = np.average(hazy, (0, 1), np.dstack([weight] * 3)).astype(np.float32)
    for sigma in (80, 40, 20):
        near = np.exp(-((((smooth / (airlight.mean(-1) + 1e-3)).clip(max=1) - 1) / 0.15) ** 2))
        weight = (near * (blank + 0.02))[..., None]
        total = _blurred(np.dstack([hazy * weight, weight]), sigma)
        airlight = (total[..., :3] + 0.03 * airlight) / (total[..., 3:] + 0.03)
    return airlight


def _blurred(x: Pixels, sigma: float) -> Pixels:
    for _ in range(3):
        x = cv2.blur(x, (2 * round(sigma) + 1,) * 2)
    return x
