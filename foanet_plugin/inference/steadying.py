"""Keeps a video's haze estimate from flickering."""

from collections.abc import Callable

import numpy as np

from foanet_plugin.inference.fading import Fade, fade_between
from foanet_plugin.maps import rescaled
from foanet_plugin.media.pixels import Pixels

CELLS = 32  # Along each side of the grid in which a picture is watched.
_NOISE = 0.01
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
        self._last: tuple[Pixels, Pixels] | None = None
        self._key: tuple[Pixels, Pixels] | None = None
        self._age = 0
        self._shown: Pixels | None = None
        self._fade: Fade | None = None

    def correction(self, thumbnail: Pixels, estimator: Callable[[Pixels], Pixels]) -> Pixels:
        """Steady correction maps for a frame's thumbnail."""
        cells = _pooled(thumbnail, CELLS, CELLS)
        if fade := self._follow_fade(cells):
            thumbnail, cells = fade.undone(thumbnail), fade.undone(cells)
        maps = self(cells, self.recent(cells, lambda: estimator(thumbnail)))
        return rescaled(maps, *fade) if fade else maps

    def recent(self, cells: Pixels, estimator: Callable[[], Pixels]) -> Pixels:
        """``estimator()``, or its last result if that was for nearly the same cells."""
        self._age += 1
        if (
            self._key is None
            or self._age > self.reuse
            or np.abs(cells - self._key[0]).max() > self.motion / 3
        ):
            self._key, self._age = (cells, estimator()), 0
        return self._key[1]

    def __call__(self, picture: Pixels, estimate: Pixels) -> Pixels:
        """Steady a ``1 x C x h x w`` estimate, given a small copy of its frame."""
        cells = _pooled(picture, *estimate.shape[2:])
        if self._last is not None and not self._is_cut(self._last[0], cells):
            last_cells, last = self._last
            rate, change = self.rate, cells - last_cells
            if step := fade_between(last_cells, cells):  # A lag would overshoot.
                rate = min(1, rate + abs(step.scale - 1) / _QUICK_FADE)
            moved = np.abs(change - _level(change)).mean(1, keepdims=True)
            local = (estimate - last) * (rate + moved / self.motion).clip(max=1)
            estimate = last + local - _level(local) + rate * _level(estimate - last)
        self._last = cells, estimate
        return estimate

    def _is_cut(self, before: Pixels, after: Pixels) -> bool:
        contrast = np.abs(after - _level(after)).mean()
        return bool(np.abs(after - before).mean() >= self.cut * contrast + _NOISE)

    def _follow_fade(self, shown: Pixels) -> Fade | None:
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


def _level(x: Pixels) -> Pixels:
    return x.mean((2, 3), keepdims=True)


def _pooled(x: Pixels, *cells: int) -> Pixels:
    """The means of a grid of cells over ``N x C x H x W``."""
    for count in cells:
        length = x.shape[2]
        if length % count == 0:
            x = x.reshape(*x.shape[:2], count, length // count, -1).mean(3)
        else:
            edges = np.arange(count + 1) * length // count
            x = np.add.reduceat(x, edges[:-1], 2) / np.diff(edges).clip(1)[:, None].astype(x.dtype)
        x = np.ascontiguousarray(x.swapaxes(2, 3))
    return x
