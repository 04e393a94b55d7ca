"""A head with which the real-time network brightens a dark picture.

The constants here give stored weights their meaning. Other constants need another class.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d, softplus

from foanet_plugin.networks.correction import in_passes
from foanet_plugin.networks.view import View
from foanet_plugin.registry import MODELS

_PASSES = 6  # Each may double the shadows, and no more, if tones are to keep their order.


class Exposure(NamedTuple):
    """The four parts of one pass's correction, and the unit of the view's colours."""

    maps: tuple[Tensor, Tensor, Tensor, Tensor]
    white: Tensor | float

    def clear(self, dark: Tensor) -> Tensor:
        """One of the view's colours, as it will be shown."""
        return in_passes(dark * self.white, self.maps, _PASSES).clamp(0.0, 1.5)

    def correction(self, view: View) -> Tensor:
        """The maps that do this to the image."""
        return torch.cat(self.maps, 1)


@MODELS.register_module()
class ExposureHead(nn.Module):
    """For low light, with ``RelativeViewer``. Every term is bounded.

    One lift for the whole picture starts from what would bring its white to full scale. Local
    gain, colour and black level fade with the lift, so one number leaves a well-lit picture alone.
    The gain falls towards white: never below 1 in any channel, which would tint a lamp, and far
    enough that what was lit is not burnt out. The maps are for one of ``passes`` gentle passes.
    """

    channels, passes = 9, _PASSES

    def forward(self, code: Tensor, view: View) -> Exposure:
        lift, local, shoulder, colour = (4 * (code / 4).tanh()).split([1, 1, 1, 6], 1)
        colour = colour.lerp(colour.mean((2, 3), keepdim=True), 0.8)
        red, green, vivid, black = colour.split([1, 1, 1, 3], 1)
        lift = softplus(((0.5 * lift.mean((2, 3), keepdim=True)).exp() / view.white).log() - 0.2, 8)
        share = 1 - (-3 * lift).exp()
        lift = (lift + 0.25 * share * local).clamp(max=4.1)
        cast = 0.04 * share * torch.cat([red, green, -red - green], 1)
        gain = ((lift + cast) / _PASSES).exp()
        vivid = 0.1 / _PASSES * share * vivid * gain
        # The passes after it enlarge an offset by about this much.
        growth = sum((lift * (n / _PASSES)).exp() for n in range(_PASSES))
        least = _least_shoulder(lift.exp(), view)
        shoulder = least + (1 - least) * shoulder.sigmoid()
        slope = -(gain.amin(1, keepdim=True) - 1).relu() * shoulder
        maps = gain - 1 + vivid, 0.04 * share * black / growth, -vivid, slope
        return Exposure(maps, view.white)


def _least_shoulder(level: Tensor, view: View) -> Tensor:
    """The ``s`` with which ``level * x / (1 + s * (level - 1) * x)`` keeps lit cells below white.

    The passes come close to that curve.
    """
    lit = max_pool2d(view.mean.mean(1, keepdim=True) * view.white, 3, 1, 1)
    return ((level * lit - 0.9) / ((level - 1) * lit).clamp(min=0.01)).clamp(0, 1)
