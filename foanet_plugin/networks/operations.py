"""The operations that a FOA block attends over.

An operation is any registered module that takes ``channels`` and keeps its input's shape. Two
things are optional: ``reach``, how many pixels away it looks, lets huge images run in bands; and
``factors()``, which describes it as a per-channel filter and a matrix, lets it be fused.
"""

import torch
from torch import Tensor, nn

from foanet_plugin.networks.contract import speaks_for_forward
from foanet_plugin.networks.filters import Factors, Window
from foanet_plugin.registry import MODELS


def _window(size: int, dilation: int = 1, maximum: bool = False) -> Window:
    if size < 1 or size % 2 == 0 or dilation < 1:
        raise ValueError("kernel_size must be odd and positive, and dilation positive")
    return Window(size, dilation, maximum)


@MODELS.register_module()
class SeparableConv(nn.Module):
    """A depthwise convolution, then a pointwise one, with no activation between."""

    def __init__(self, channels: int, kernel_size: int, dilation: int = 1) -> None:
        super().__init__()
        self.window = _window(kernel_size, dilation)
        self.reach = self.window.reach
        self.depthwise = nn.Conv2d(
            channels, channels, kernel_size, 1, self.reach, dilation, channels, bias=False
        )
        self.pointwise = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.pointwise(self.depthwise(x))

    def factors(self) -> Factors:
        """The same operation, for fusing."""
        assert self.pointwise.bias is not None
        taps, matrix = self.depthwise.weight.flatten(1).T, self.pointwise.weight.flatten(1)
        return Factors(self.window, taps, matrix, self.pointwise.bias)


class _Pool(nn.Module):
    maximum: bool
    taps: Tensor
    identity: Tensor
    zero: Tensor

    def __init__(self, channels: int, kernel_size: int = 3) -> None:
        super().__init__()
        self.window = _window(kernel_size, maximum=self.maximum)
        self.reach = self.window.reach
        self.register_buffer("taps", torch.ones(kernel_size**2, channels), persistent=False)
        self.register_buffer("identity", torch.eye(channels), persistent=False)
        self.register_buffer("zero", torch.zeros(channels), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        pool = nn.functional.max_pool2d if self.maximum else nn.functional.avg_pool2d
        return pool(x, self.window.size, 1, self.reach)

    def factors(self) -> Factors:
        """The same operation, for fusing."""
        return Factors(self.window, self.taps / len(self.taps), self.identity, self.zero)


@MODELS.register_module()
class MaxPool(_Pool):
    """The largest value in each window."""

    maximum = True


@MODELS.register_module()
class AveragePool(_Pool):
    """The mean of each window, counting zeros beyond the edge."""

    maximum = False


def can_fuse(operation: nn.Module) -> bool:
    """Whether ``factors`` speaks for ``forward``: not in a subclass that changes only that."""
    return speaks_for_forward(operation, "factors")


PAPER_OPERATIONS = {
    **{f"separable{k}": dict(type="SeparableConv", kernel_size=k) for k in (1, 3, 5, 7)},
    **{f"dilated{k}": dict(type="SeparableConv", kernel_size=k, dilation=2) for k in (3, 5, 7)},
    "max_pool": dict(type="MaxPool"),
    "average_pool": dict(type="AveragePool"),
}
