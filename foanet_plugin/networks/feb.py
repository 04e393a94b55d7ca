"""The feature extraction block."""

import torch
from torch import Tensor, nn

from foanet_plugin.registry import MODELS


class _ResidualBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, channels, 3, padding=1)
        self.second = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(x)


@MODELS.register_module()
class FEB(nn.Module):
    """A 3x3 convolution and residual blocks: ``N x in_channels x H x W`` to ``channels``."""

    def __init__(self, in_channels: int = 3, channels: int = 32, blocks: int = 4) -> None:
        super().__init__()
        self.reach = 1 + 2 * blocks
        self.stem = nn.Conv2d(in_channels, channels, 3, padding=1)
        self.blocks = nn.Sequential(*(_ResidualBlock(channels) for _ in range(blocks)))

    def forward(self, x: Tensor) -> Tensor:
        return self.blocks(self.stem(x.contiguous(memory_format=torch.channels_last)))
