"""The small view of an image that the real-time network looks at."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, max_pool2d, pad

from foanet_plugin.registry import MODELS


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
    """The mean, least and greatest colour in each cell of a grid. Haze narrows their range.

    The colours are in units of ``white``.
    """

    mean: Tensor
    low: Tensor
    high: Tensor
    white: Tensor | float = 1.0

    @classmethod
    def of(cls, thumbnail: Tensor, cell: int) -> View:
        """With ``cell`` pixels along each side of a cell."""
        reductions = torch.mean, torch.amin, torch.amax
        return cls(*(_cells(thumbnail.contiguous(), cell, reduce) for reduce in reductions))

    @property
    def colours(self) -> list[Tensor]:
        """The mean, the least and the greatest."""
        return [self.mean, self.low, self.high]

    def halved(self) -> View:
        """The view of a grid that is twice as coarse."""
        mean, low, high, white = self
        return View(avg_pool2d(mean, 2), -max_pool2d(-low, 2), max_pool2d(high, 2), white)


def _cells(x: Tensor, cell: int, reduce: Callable[[Tensor, int], Tensor]) -> Tensor:
    """Whole rows at a time, both ways, which is several times quicker than pooling."""
    for _ in range(2):
        x = reduce(x.unflatten(2, (-1, cell)), 3).mT.contiguous()
    return x


@MODELS.register_module()
class RangeViewer(nn.Module):
    """Describes each cell by its colours and its place, in ``channels`` inputs of about unit size.

    Haze multiplies contrast and chroma by the transmission, so they are given as logarithms.
    """

    channels = 17

    def forward(self, thumbnail: Tensor, cell: int) -> tuple[View, Tensor]:
        view = View.of(thumbnail, cell)
        return view, torch.cat(_described(view), 1)


@MODELS.register_module()
class RelativeViewer(nn.Module):
    """The same in units of the picture's own white, so that exposure changes one input only.

    It adds each cell's fine detail, which tells a thing in thick fog from a shaded sky.
    """

    channels = RangeViewer.channels + 3

    def forward(self, thumbnail: Tensor, cell: int) -> tuple[View, Tensor]:
        plain = View.of(thumbnail, cell)
        brightest = plain.mean.amax(1, keepdim=True)
        white = (brightest**4).mean((2, 3), keepdim=True).add(1e-6) ** 0.25 / 0.75
        view = View(plain.mean / white, plain.low / white, plain.high / white, white)
        grey = thumbnail.mean(1, keepdim=True)
        around = pad(grey, (1, 1, 1, 1), "replicate")
        across, down = (
            (first + second - 2 * grey).abs()
            for first, second in (
                (around[:, :, 1:-1, :-2], around[:, :, 1:-1, 2:]),
                (around[:, :, :-2, 1:-1], around[:, :, 2:, 1:-1]),
            )
        )
        detail = torch.cat([_cells(x, cell, torch.mean) for x in (across, down)], 1) / white
        extra = [(detail + 0.003).log() + 3.5, 2 * white.log().expand_as(brightest)]
        return view, torch.cat(_described(view) + extra, 1)


def _described(view: View) -> list[Tensor]:
    mean, low, high = view.colours
    contrast = (high - low).mean(1, keepdim=True)
    chroma = mean.amax(1, keepdim=True) - mean.amin(1, keepdim=True)
    across = torch.linspace(-1, 1, mean.shape[3], device=mean.device).expand_as(chroma)
    return [
        4 * (torch.cat(view.colours, 1) - 0.6),
        4 * (low.amin(1, keepdim=True) - 0.5),
        (contrast + 0.01).log() + 2.5,
        (chroma + 0.01).log() + 3,
        16 * (mean - mean.mean(1, keepdim=True)),
        across,
        across.mT,
    ]
