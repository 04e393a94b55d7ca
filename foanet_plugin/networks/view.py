"""The small view of an image that the real-time network looks at."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, max_pool2d

VIEW_CHANNELS = 17


def area_resize(image: Tensor, side: int) -> Tensor:
    """``N x C x side x side``, each pixel being the exact mean of the area that it covers."""
    if not torch.compiler.is_exporting() and image.shape[2:] == (side, side):
        return image
    return _shares(image, 2, side) @ image @ _shares(image, 3, side).T


def _shares(image: Tensor, axis: int, side: int) -> Tensor:
    # In whole units of 1 / (side * length), so that no edge is rounded.
    length = image.shape[axis]
    cells = torch.arange(side, device=image.device)[:, None] * length
    pixels = torch.arange(length, device=image.device) * side
    overlap = torch.minimum(cells + length, pixels + side) - torch.maximum(cells, pixels)
    shares = overlap.clamp(min=0).to(image.dtype)
    return shares / shares.sum(1, keepdim=True)


class View(NamedTuple):
    """The mean, least and greatest colour in each cell of a grid. Haze narrows their range."""

    mean: Tensor
    low: Tensor
    high: Tensor

    def pooled(self, cell: int) -> "View":
        """The view of a grid that is ``cell`` times coarser."""
        mean, low, high = self
        return View(avg_pool2d(mean, cell), -max_pool2d(-low, cell), max_pool2d(high, cell))

    def features(self) -> Tensor:
        """``VIEW_CHANNELS`` inputs of about unit size.

        Haze multiplies contrast and chroma by the transmission, so they are given as logarithms.
        """
        mean, low, high = self
        contrast = (high - low).mean(1, keepdim=True)
        chroma = mean.amax(1, keepdim=True) - mean.amin(1, keepdim=True)
        across = torch.linspace(-1, 1, mean.shape[3], device=mean.device).expand_as(chroma)
        parts = [
            4 * (torch.cat(list(self), 1) - 0.6),
            4 * (low.amin(1, keepdim=True) - 0.5),
            (contrast + 0.01).log() + 2.5,
            (chroma + 0.01).log() + 3,
            16 * (mean - mean.mean(1, keepdim=True)),
            across,
            across.mT,
        ]
        return torch.cat(parts, 1)
