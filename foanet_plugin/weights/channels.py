"""Lets a network that was trained on grey images restore colour ones."""

from collections.abc import Callable

import torch
from torch import Tensor


def channel_by_channel(restore: Callable[[Tensor], Tensor], image: Tensor) -> Tensor:
    """Apply ``N x 1 x H x W`` restoration to red, green and blue; only once if they are equal."""
    red, green, blue = image.split(1, 1)
    if not torch.compiler.is_exporting() and torch.equal(red, green) and torch.equal(red, blue):
        return restore(red).repeat(1, 3, 1, 1)
    return torch.cat([restore(red), restore(green), restore(blue)], 1)
