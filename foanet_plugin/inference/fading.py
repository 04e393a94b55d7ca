"""Notices a video's fades. One to white looks just like thickening haze, and must not be undone."""

from typing import NamedTuple

import numpy as np

from foanet_plugin.media.pixels import Pixels

_NOISE = 0.002  # A change of half a grey level.


class Fade(NamedTuple):
    """``shown = scale * scene + lift``, with a lift of ``1 x 3 x 1 x 1``."""

    scale: float
    lift: Pixels

    def then(self, step: Fade) -> Fade:
        """This fade, followed by another."""
        return Fade(step.scale * self.scale, step.scale * self.lift + step.lift)

    def eased(self, share: float) -> Fade:
        """That share of the way to no fade."""
        return Fade(self.scale + share * (1 - self.scale), (1 - share) * self.lift)

    def undone(self, shown: Pixels) -> Pixels:
        """The scene."""
        return ((shown - self.lift) / self.scale).clip(0, 1)


def fade_between(before: Pixels, after: Pixels) -> Fade | None:
    """The fade from one small frame to the next, if one explains how their colours changed.

    Colours are compared in sorted order, which movement hardly alters.
    """
    old, new = (np.sort(frame.reshape(1, 3, -1)) for frame in (before, after))
    old_level, new_level = old.mean(2, keepdims=True), new.mean(2, keepdims=True)
    old_spread, new_spread = old - old_level, new - new_level
    scale = float((old_spread * new_spread).mean() / (np.square(old_spread).mean() + 1e-9))
    unexplained = np.abs(new_spread - scale * old_spread).mean()
    if np.abs(new - old).mean() < _NOISE + 2 * unexplained:
        return None
    return Fade(scale, (new_level - scale * old_level)[..., None])
