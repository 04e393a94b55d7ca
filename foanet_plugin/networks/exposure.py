"""A head with which the real-time network brightens a dark picture.

The constants here give stored weights their meaning. Other constants need another class.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from foanet_plugin.maps import corrected
from foanet_plugin.networks.view import View
from foanet_plugin.registry import MODELS


class Exposure(NamedTuple):
    """The four parts of a correction, and the unit of the view's colours."""

    maps: tuple[Tensor, Tensor, Tensor, Tensor]
    white: Tensor | float

    def clear(self, dark: Tensor) -> Tensor:
        """One of the view's colours, as it will be shown."""
        colour = dark * self.white
        return corrected(colour, colour.mean(1, keepdim=True), *self.maps).clamp(0.0, 1.5)

    def correction(self, view: View) -> Tensor:
        """The maps that do this to the image."""
        return torch.cat(self.maps, 1)


@MODELS.register_module()
class ExposureHead(nn.Module):
    """For low light, with ``RelativeViewer``. Every term is bounded.

    One lift for the whole picture starts from what would bring its white to full scale. Local
    gain, colour and black level fade with the lift, so one number leaves a well-lit picture alone.
    The gain may fall towards white, but never so far that a lamp is dimmed.
    """

    channels = 9

    def forward(self, code: Tensor, view: View) -> Exposure:
        lift, local, shoulder, colour = (4 * (code / 4).tanh()).split([1, 1, 1, 6], 1)
        colour = colour.lerp(colour.mean((2, 3), keepdim=True), 0.8)
        red, green, vivid, black = colour.split([1, 1, 1, 3], 1)
        lift = softplus(((0.5 * lift.mean((2, 3), keepdim=True)).exp() / view.white).log() - 0.2, 8)
        share = 1 - (-3 * lift).exp()
        level = (lift + 0.25 * share * local).exp()
        gain = level * (0.1 * share * torch.cat([red, green, -red - green], 1)).exp()
        vivid = 0.1 * share * vivid * gain
        slope = -(level - 1).relu() * shoulder.sigmoid()
        return Exposure((gain - 1 + vivid, 0.04 * share * black, -vivid, slope), view.white)
