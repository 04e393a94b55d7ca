"""A correction: ten smooth maps that say how to change each pixel of a full-size image.

Channels 0-2 are a gain, 3-5 an offset, 6-8 an offset per unit of brightness, and 9 a gain per unit
of brightness. The last two follow the full-size image's edges, which keeps halos off depth edges.
The change is linear in the maps, so they can be scaled (strength) and averaged (video).
"""

from typing import Any

from torch import Tensor
from torch.nn.functional import interpolate

MAPS = 10


def corrected(value: Any, luma: Any, gain: Any, offset: Any, tilt: Any, slope: Any) -> Any:
    """One channel's new value. This serves both tensors and the kernel's single numbers."""
    return value + offset + luma * tilt + value * (gain + luma * slope)


def apply_correction(image: Tensor, maps: Tensor) -> Tensor:
    """Enlarge ``N x MAPS x h x w`` maps bilinearly and apply them to ``N x 3 x H x W``."""
    full = interpolate(maps.contiguous(), (image.shape[2], image.shape[3]), mode="bilinear")
    return corrected(image, image.mean(1, keepdim=True), *full.split([3, 3, 3, 1], 1))
