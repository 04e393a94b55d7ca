"""How an operation describes itself, so that a block can fold it into one fused pass."""

from typing import NamedTuple

from torch import Tensor
from torch.nn import functional


class Window(NamedTuple):
    """An odd, square neighbourhood that is summed with weights, or whose maximum is taken."""

    size: int
    dilation: int = 1
    maximum: bool = False

    @property
    def reach(self) -> int:
        """Pixels from the centre to the edge."""
        return self.size // 2 * self.dilation

    def apply(self, x: Tensor, taps: Tensor) -> Tensor:
        """Filter each channel of ``N x C x H x W`` with its column of ``size**2 x C`` taps."""
        if self.maximum:
            return functional.max_pool2d(x, self.size, 1, self.reach, self.dilation)
        kernel = taps.T.reshape(-1, 1, self.size, self.size)
        return functional.conv2d(x, kernel, None, 1, self.reach, self.dilation, len(kernel))


class Factors(NamedTuple):
    """An operation as a filter on each channel, then ``matrix @ channels + bias`` at each pixel.

    ``taps`` is ``size**2 x C``, in reading order, and is ignored by a maximum.
    """

    window: Window
    taps: Tensor
    matrix: Tensor
    bias: Tensor
