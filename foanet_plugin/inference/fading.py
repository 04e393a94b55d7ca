"""Notices a video's fades. One to white looks just like thickening haze, and must not be undone."""

from typing import NamedTuple

import torch
from torch import Tensor

_NOISE = 0.002  # A change of half a grey level.


class Fade(NamedTuple):
    """``shown = scale * scene + lift``, with a lift of ``1 x 3 x 1 x 1``."""

    scale: float
    lift: Tensor

    def then(self, step: "Fade") -> "Fade":
        """This fade, followed by another."""
        return Fade(step.scale * self.scale, step.scale * self.lift + step.lift)

    def eased(self, share: float) -> "Fade":
        """That share of the way to no fade."""
        return Fade(self.scale + share * (1 - self.scale), (1 - share) * self.lift)

    def undone(self, shown: Tensor) -> Tensor:
        """The scene."""
        return ((shown - self.lift) / self.scale).clamp(0, 1)


def fade_between(before: Tensor, after: Tensor) -> Fade | None:
    """The fade from one small frame to the next, if one explains how their colours changed.

    Colours are compared in sorted order, which movement hardly alters.
    """
    old, new = (frame.flatten(2).sort().values for frame in (before, after))
    old_level, new_level = old.mean(2, keepdim=True), new.mean(2, keepdim=True)
    old_spread, new_spread = old - old_level, new - new_level
    scale = float((old_spread * new_spread).mean() / (old_spread.square().mean() + 1e-9))
    unexplained = torch.dist(new_spread, scale * old_spread, 1) / old.numel()
    if (new - old).abs().mean() < _NOISE + 2 * unexplained:
        return None
    return Fade(scale, (new_level - scale * old_level)[..., None])
