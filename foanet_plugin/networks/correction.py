"""A correction: ten smooth maps that say how to change each pixel of a full-size image.

Channels 0-2 are a gain, 3-5 an offset, 6-8 an offset per unit of brightness, and 9 a gain per unit
of brightness. The last two follow the full-size image's edges, which keeps halos off depth edges.
The change is linear in the maps, so they can be scaled (strength) and averaged (video).
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import interpolate

MAPS = 10
_PARTS = [3, 3, 3, 1]


def corrected(value: Any, luma: Any, gain: Any, offset: Any, tilt: Any, slope: Any) -> Any:
    """One channel's new value. This serves both tensors and the kernel's single numbers."""
    return value + offset + luma * tilt + value * (gain + luma * slope)


def apply_correction(image: Tensor, maps: Tensor) -> Tensor:
    """Enlarge ``N x MAPS x h x w`` maps bilinearly and apply them to ``N x 3 x H x W``."""
    if maps.requires_grad:  # Two matrices do the same, with a far quicker backward pass.
        down, across = (_bilinear(maps, image, axis) for axis in (2, 3))
        full = [down.T @ (part @ across) for part in maps.split(_PARTS, 1)]
    else:
        size = image.shape[2], image.shape[3]
        full = list(interpolate(maps.contiguous(), size, mode="bilinear").split(_PARTS, 1))
    return corrected(image, image.mean(1, keepdim=True), *full)


def rescaled(maps: Tensor, scale: float, lift: Tensor) -> Tensor:
    """The maps that take ``scale * image + lift`` to ``scale * result + lift``."""
    gain, offset, tilt, slope = maps.split(_PARTS, 1)
    luma, slope = lift.mean(1, keepdim=True), slope / scale
    gain = gain - luma * slope
    offset = scale * offset - luma * tilt - lift * gain
    return torch.cat([gain, offset, tilt - lift * slope, slope], 1)


def _bilinear(maps: Tensor, image: Tensor, axis: int) -> Tensor:
    cells = torch.eye(maps.shape[axis], dtype=maps.dtype, device=maps.device)
    return interpolate(cells[None], image.shape[axis], mode="linear")[0]
