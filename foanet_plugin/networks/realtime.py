"""The real-time FOANet: the feedback loop runs on a small view, coarse to fine."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

from foanet_plugin.networks.correction import MAPS, apply_correction
from foanet_plugin.networks.foa import spatial_mean
from foanet_plugin.networks.operations import PAPER_OPERATIONS
from foanet_plugin.networks.staged import StagedNetwork, Trace
from foanet_plugin.networks.view import VIEW_CHANNELS, View, area_resize
from foanet_plugin.registry import MODELS

_OPERATIONS = {name: PAPER_OPERATIONS[name] for name in ("separable3", "dilated5", "max_pool")}


class _Haze(NamedTuple):
    """``clear = airlight + (hazy - airlight) * gain + shift``; the gain rises by ``slope``
    for each unit that a pixel is brighter than its cell."""

    gain: Tensor
    airlight: Tensor
    shift: Tensor
    slope: Tensor

    @classmethod
    def decode(cls, code: Tensor) -> "_Haze":
        """From the network's ``MAPS`` channels. Gain leans to grey, and airlight to one colour."""
        density, red, green, light, shift, slope = code.split([1, 1, 1, 3, 3, 1], 1)
        tint = torch.cat([red, green, -red - green], 1)
        gain = (0.5 + density + 0.1 * tint).clamp(-1, 3).exp()
        overall = light.mean((2, 3), keepdim=True)
        airlight = 0.85 + 0.07 * overall.mean(1, keepdim=True) + 0.03 * (overall + light)
        return cls(gain, airlight, 0.03 * shift, slope * gain.mean(1, keepdim=True))

    def clear(self, hazy: Tensor) -> Tensor:
        return self.airlight + (hazy - self.airlight) * self.gain + self.shift

    def correction(self, view: View) -> Tensor:
        extra = self.gain - 1 - self.slope * view.mean.mean(1, keepdim=True)
        offset, tilt = self.shift - extra * self.airlight, -self.slope * self.airlight
        return torch.cat([extra, offset, tilt, self.slope], 1)


class _Stage(NamedTuple):
    haze: _Haze
    view: View
    attention: Tensor


@MODELS.register_module()
class RealTimeFOANet(StagedNetwork):
    """Estimates the haze at a fixed, small size, and removes it at any size.

    Each level halves the view. From the coarsest up, a level sees the view as cleared by the
    estimate so far, runs its feedback block, and refines that estimate.

    Args:
        view: Cells along each side of the finest level.
        cell: Thumbnail pixels along each side of a cell.
        channels: For each level, finest first.
        blocks: The backbone's residual blocks at each level.
        stages: Feedback stages at each level.
        mirror: Outside training, average the estimates for the view and its mirror image.
        backbone: Config of each level's feature extractor. The default is FEB.
        block: Config of each level's feedback block. The default is FOA with three operations.

    >>> RealTimeFOANet()(torch.rand(1, 3, 5, 7)).shape
    torch.Size([1, 3, 5, 7])
    """

    task, strategy = "dehaze", "maps"

    def __init__(
        self,
        view: int = 32,
        cell: int = 6,
        channels: Sequence[int] = (32, 48, 64, 64),
        blocks: Sequence[int] = (0, 1, 1, 1),
        stages: Sequence[int] = (1, 2, 2, 2),
        mirror: bool = True,
        backbone: Mapping[str, Any] | None = None,
        block: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        if not len(channels) == len(blocks) == len(stages) or min(stages) < 1:
            raise ValueError("channels, blocks and stages need one value a level, stages from 1")
        if view % 2 ** (len(channels) - 1):
            raise ValueError(f"view must halve {len(channels) - 1} times, once for each level")
        self.cell, self.thumbnail_side, self.stages = cell, view * cell, list(stages)
        self.mirror = mirror
        backbone = backbone or dict(type="FEB")
        block = block or dict(type="FOA", operations=_OPERATIONS)
        self.backbones = nn.ModuleList(
            MODELS.build(backbone, default_args=dict(in_channels=i, channels=c, blocks=n))
            for i, c, n in zip([VIEW_CHANNELS, *channels], channels, blocks, strict=False)
        )
        self.blocks = nn.ModuleList(
            MODELS.build(block, default_args=dict(channels=c)) for c in channels
        )
        top = channels[-1]
        self.context = nn.Sequential(nn.Linear(2 * top, top), nn.ReLU(), nn.Linear(top, top))
        self.handovers = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(channels))
        self.feedback = nn.ModuleList(nn.Conv2d(10, c, 1) for c in channels[:-1])
        self.heads = nn.ModuleList(nn.Conv2d(c, MAPS, 1) for c in channels)
        with torch.no_grad():
            for parameter in self.heads.parameters():
                parameter.mul_(0.1)

    def forward(self, image: Tensor) -> Tensor:
        return apply_correction(image, self.estimate(area_resize(image, self.thumbnail_side)))

    def trace(self, image: Tensor) -> Trace:
        maps, attention = self._corrections(area_resize(image, self.thumbnail_side), first=0)
        return Trace([apply_correction(image, stage) for stage in maps], attention)

    def estimate(self, thumbnail: Tensor) -> Tensor:
        """The correction maps for an image that has been resized to ``thumbnail_side``."""
        return self._corrections(thumbnail, first=-1)[0][0]

    def _corrections(self, thumbnail: Tensor, first: int) -> tuple[list[Tensor], Tensor]:
        count, mirror = thumbnail.shape[0], self.mirror and not self.training
        stages = self._run(torch.cat([thumbnail, thumbnail.flip(3)]) if mirror else thumbnail)
        maps = [haze.correction(view) for haze, view, _ in stages[first:]]
        if mirror:
            maps = [(both[:count] + both[count:].flip(3)) / 2 for both in maps]
        return maps, torch.stack([stage.attention[:count] for stage in stages[first:]], 1)

    def _encode(self, thumbnail: Tensor) -> tuple[list[View], list[Tensor]]:
        pixels = thumbnail.contiguous(memory_format=torch.channels_last)
        views = [View(pixels, pixels, pixels).pooled(self.cell)]
        features = [self.backbones[0](views[0].features())]
        for backbone in list(self.backbones)[1:]:
            views.append(views[-1].pooled(2))
            features.append(backbone(avg_pool2d(features[-1].relu(), 2)))
        return views, features

    def _run(self, thumbnail: Tensor) -> list[_Stage]:
        views, features = self._encode(thumbnail)
        summary = torch.cat([spatial_mean(features[-1]), features[-1].amax((2, 3))], 1)
        state = features[-1] + self.context(summary)[:, :, None, None]
        stages: list[_Stage] = []
        code = thumbnail.new_zeros(())
        for level in reversed(range(len(views))):
            view, inputs = views[level], features[level]
            if stages:
                code = _doubled(code)
                haze = _Haze.decode(code)
                seen = [2 * (haze.clear(colour) - 0.4) for colour in view]
                inputs = inputs + self.feedback[level](torch.cat([*seen, code[:, :1]], 1))
                state = inputs + _doubled(self.handovers[level](state))
            coarser, steps = code, self.blocks[level](inputs, state, self.stages[level])
            for state, attention in steps:
                code = coarser + self.heads[level](state)
                stages.append(_Stage(_Haze.decode(code), view, attention))
        return stages


def _doubled(x: Tensor) -> Tensor:
    return interpolate(x, scale_factor=2, mode="bilinear")
