"""Keeps a video's haze estimate from flickering."""

from collections.abc import Callable

from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from foanet_plugin.inference.fading import Fade, fade_between
from foanet_plugin.networks.correction import rescaled

_NOISE = 0.01
_CELLS = 32
_QUICK_FADE = 0.1  # The change of contrast in a frame at which nothing is averaged.


class Steadier:
    """Averages an estimate over the frames of one video.

    Where the picture moves, the local estimate follows at once, so that nothing leaves a trail.
    The frame-wide level, which is what flickers, always changes slowly. A cut starts afresh.
    Through a fade out, the scene is restored as it was and then faded again.

    Args:
        rate: The share of a new estimate that a still frame takes.
        motion: The change of a cell's colour at which it takes all of it.
        cut: The mean change of colour that counts as a cut, as a share of the frame's contrast.
        reuse: How many further frames an estimate may serve, while no cell's colour has changed.
    """

    def __init__(
        self, rate: float = 0.06, motion: float = 0.06, cut: float = 0.5, reuse: int = 3
    ) -> None:
        self.rate, self.motion, self.cut, self.reuse = rate, motion, cut, reuse
        self._last: tuple[Tensor, Tensor] | None = None
        self._key: tuple[Tensor, Tensor] | None = None
        self._age = 0
        self._shown: Tensor | None = None
        self._fade: Fade | None = None

    def correction(self, thumbnail: Tensor, estimator: Callable[[Tensor], Tensor]) -> Tensor:
        """Steady correction maps for a frame's thumbnail."""
        fade = self._follow_fade(adaptive_avg_pool2d(thumbnail, _CELLS))
        scene = fade.undone(thumbnail) if fade else thumbnail
        maps = self(scene, self.recent(scene, estimator))
        return rescaled(maps, *fade) if fade else maps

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
        if self._last is not None and not self._is_cut(self._last[0], cells):
            last_cells, last = self._last
            rate, change = self.rate, cells - last_cells
            if step := fade_between(last_cells, cells):  # A lag would overshoot.
                rate = min(1, rate + abs(step.scale - 1) / _QUICK_FADE)
            moved = (change - _level(change)).abs().mean(1, keepdim=True)
            local = last.lerp(estimate, (rate + moved / self.motion).clamp(max=1))
            estimate = local - _level(local) + _level(last).lerp(_level(estimate), rate)
        self._last = cells, estimate
        return estimate

    def _is_cut(self, before: Tensor, after: Tensor) -> bool:
        contrast = (after - _level(after)).abs().mean()
        return bool((after - before).abs().mean() >= self.cut * contrast + _NOISE)

    def _follow_fade(self, shown: Tensor) -> Fade | None:
        """How far the picture has faded out. That is slowly forgotten once it stops."""
        before, fade = self._shown, self._fade
        if before is not None:
            if step := fade_between(before, shown):
                fade, before = fade.then(step) if fade else step, step.scale * before + step.lift
            elif fade:
                fade = fade.eased(self.rate / 2)
            if fade and (not 0.01 < fade.scale < 0.995 or self._is_cut(before, shown)):
                fade = None
        self._shown, self._fade = shown, fade
        return fade


def _level(x: Tensor) -> Tensor:
    return x.mean((2, 3), keepdim=True)
