"""Applies a correction's maps with PyTorch's operators, for training, export and GPUs."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from foanet_plugin.maps import PARTS, corrected


def apply_correction(image: Tensor, maps: Tensor, passes: int = 1) -> Tensor:
    """Enlarge ``N x 10 x h x w`` maps bilinearly and apply them to ``N x 3 x H x W``."""
    if maps.requires_grad:  # Two matrices do the same, with a far quicker backward pass.
        down, across = (_bilinear(maps, image, axis) for axis in (2, 3))
        full = [down.T @ (part @ across) for part in maps.split(PARTS, 1)]
    else:
        size = image.shape[2], image.shape[3]
        full = list(interpolate(maps.contiguous(), size, mode="bilinear").split(PARTS, 1))
    return in_passes(image, full, passes)


def in_passes(image: Tensor, parts: Sequence[Tensor], passes: int) -> Tensor:
    """Apply a correction's four parts so many times, clipping in between."""
    for done in range(passes):
        image = image.clamp(0, 1) if done else image
        image = corrected(image, image.mean(1, keepdim=True), *parts)
    return image


def _bilinear(maps: Tensor, image: Tensor, axis: int) -> Tensor:
    cells = torch.eye(maps.shape[axis], dtype=maps.dtype, device=maps.device)
    return interpolate(cells[None], image.shape[axis], mode="linear")[0]
