"""Keeps a video's haze estimate from flickering."""

from collections.abc import Callable

from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

_NOISE = 0.01
_CELLS = 32


class Steadier:
    """Averages an estimate over the frames of one video.

    Where the picture moves, the local estimate follows at once, so that nothing leaves a trail.
    The frame-wide level, which is what flickers, always changes slowly. A cut starts afresh.

    Args:
        rate: The share of a new estimate that a still frame takes.
        motion: The change of a cell's colour at which it takes all of it.
        cut: The mean change of colour that counts as a cut, as a share of the frame's contrast.
        reuse: How many further frames an estimate may serve, while no cell's colour has changed.
    """

    def __init__(
        self, rate: float = 0.1, motion: float = 0.06, cut: float = 0.5, reuse: int = 3
    ) -> None:
        self.rate, self.motion, self.cut, self.reuse = rate, motion, cut, reuse
        self._last: tuple[Tensor, Tensor] | None = None
        self._key: tuple[Tensor, Tensor] | None = None
        self._age = 0

    def recent(self, picture: Tensor, estimator: Callable[[Tensor], Tensor]) -> Tensor:
        """``estimator(picture)``, or its last result if that was for nearly the same picture."""
        cells = adaptive_avg_pool2d(picture, _CELLS)
        self._age += 1
        if (
            self._key is None
            or self._age > self.reuse
            or (cells - self._key[0]).abs().max() > self.motion / 3
        ):
            self._key, self._age = (cells, estimator(picture)), 0
        return self._key[1]

    def __call__(self, picture: Tensor, estimate: Tensor) -> Tensor:
        """Steady a ``1 x C x h x w`` estimate, given a small copy of its frame."""
        cells = adaptive_avg_pool2d(picture, (estimate.shape[2], estimate.shape[3]))
        if self._last is not None:
            last_cells, last = self._last
            change = cells - last_cells
            contrast = (cells - _level(cells)).abs().mean()
            if change.abs().mean() < self.cut * contrast + _NOISE:
                moved = (change - _level(change)).abs().mean(1, keepdim=True)
                local = last.lerp(estimate, (self.rate + moved / self.motion).clamp(max=1))
                estimate = local - _level(local) + _level(last).lerp(_level(estimate), self.rate)
        self._last = cells, estimate
        return estimate


def _level(x: Tensor) -> Tensor:
    return x.mean((2, 3), keepdim=True)
