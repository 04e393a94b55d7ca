"""Heads of the real-time network: each reads its ``channels`` of code as haze to remove.

The constants here give stored weights their meaning. Other constants need another class.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from foanet_plugin.networks.view import View
from foanet_plugin.registry import MODELS


class Haze(NamedTuple):
    """``clear = airlight + (hazy - airlight) * gain + shift``, in the view's units.

    The gain rises by ``slope`` for each unit that a pixel is brighter than its cell.
    """

    gain: Tensor
    airlight: Tensor
    shift: Tensor
    slope: Tensor

    def clear(self, hazy: Tensor) -> Tensor:
        """One of the view's colours, without the haze."""
        return self.airlight + (hazy - self.airlight) * self.gain + self.shift

    def correction(self, view: View) -> Tensor:
        """The maps that do this to the image."""
        extra = self.gain - 1 - self.slope * view.mean.mean(1, keepdim=True)
        offset, tilt = self.shift - extra * self.airlight, -self.slope * self.airlight
        return torch.cat([extra, offset * view.white, tilt, self.slope / view.white], 1)


@MODELS.register_module()
class AirlightHead(nn.Module):
    """For even haze. The gain leans to grey, and the airlight to one bright grey."""

    channels = 10

    def forward(self, code: Tensor, view: View) -> Haze:
        density, red, green, light, shift, slope = code.split([1, 1, 1, 3, 3, 1], 1)
        tint = torch.cat([red, green, -red - green], 1)
        gain = (0.5 + density + 0.1 * tint).clamp(-1, 3).exp()
        overall = _overall(light)
        airlight = 0.85 + 0.07 * overall.mean(1, keepdim=True) + 0.03 * (overall + light)
        return Haze(gain, airlight, 0.03 * shift, slope * gain.mean(1, keepdim=True))


@MODELS.register_module()
class VeilHead(nn.Module):
    """For haze of any colour, with every term bounded.

    The airlight leans from a bright grey to cells of the picture that the code picks, and to each
    cell's own colour, so fog and sky keep their hue. Every term fades with the density, so one
    number leaves a cell alone.
    """

    channels = 13

    def forward(self, code: Tensor, view: View) -> Haze:
        parts = (4 * (code / 4).tanh()).split([1, 1, 1, 3, 3, 1, 1, 1, 1], 1)
        density, red, green, light, shift, slope, focus, seen, own = parts
        density = softplus(0.7 * density + 0.4, beta=5)
        veil = 1 - (-density).exp()
        gain = (density + 0.1 * veil * torch.cat([red, green, -red - green], 1)).exp()
        shares = (2 * focus + 8 * view.mean.mean(1, keepdim=True)).flatten(2).softmax(2)
        picked = (view.mean.flatten(2) * shares).sum(2)[:, :, None, None]
        grey = (picked.amax(1, keepdim=True) + 0.5).clamp(max=0.87 / view.white)
        airlight = grey + (2 * _overall(seen)).sigmoid() * (picked - grey)
        overall = _overall(light)
        airlight = airlight + 0.07 * overall.mean(1, keepdim=True) + 0.03 * (overall + light)
        airlight = airlight + (2 * own - 3).sigmoid() * (view.mean - airlight)
        return Haze(gain, airlight, 0.1 * veil * shift, slope * veil * gain.mean(1, keepdim=True))


def _overall(x: Tensor) -> Tensor:
    return x.mean((2, 3), keepdim=True)
