"""The real-time FOANet: the feedback loop runs on a small view, coarse to fine."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

from foanet_plugin.networks.correction import apply_correction
from foanet_plugin.networks.foa import spatial_mean
from foanet_plugin.networks.operations import PAPER_OPERATIONS
from foanet_plugin.networks.staged import StagedNetwork, Trace
from foanet_plugin.networks.view import View, area_resize
from foanet_plugin.registry import MODELS

_OPERATIONS = {name: PAPER_OPERATIONS[name] for name in ("separable3", "dilated5", "max_pool")}


class _Stage(NamedTuple):
    code: Tensor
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
        head: Config of what turns the estimate's code into haze. The default is AirlightHead.
        viewer: Config of what describes each cell to the network. The default is RangeViewer.
        encoder: Config of further features for each level, such as MobileNetFeatures.
        skips_borders: Have ``Restorer`` leave out bars and frames, and keep them as they are.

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
        head: Mapping[str, Any] | None = None,
        viewer: Mapping[str, Any] | None = None,
        encoder: Mapping[str, Any] | None = None,
        skips_borders: bool = False,
    ) -> None:
        super().__init__()
        if not len(channels) == len(blocks) == len(stages) or min(stages) < 1:
            raise ValueError("channels, blocks and stages need one value a level, stages from 1")
        if view % 2 ** (len(channels) - 1):
            raise ValueError(f"view must halve {len(channels) - 1} times, once for each level")
        self.cell, self.thumbnail_side, self.stages = cell, view * cell, list(stages)
        self.mirror, self.skips_borders = mirror, skips_borders
        self.head = MODELS.build(head or dict(type="AirlightHead"))
        self.passes = getattr(self.head, "passes", 1)
        self.viewer = MODELS.build(viewer or dict(type="RangeViewer"))
        backbone = backbone or dict(type="FEB")
        block = block or dict(type="FOA", operations=_OPERATIONS)
        self.backbones = nn.ModuleList(
            MODELS.build(backbone, default_args=dict(in_channels=i, channels=c, blocks=n))
            for i, c, n in zip([self.viewer.channels, *channels], channels, blocks, strict=False)
        )
        self.blocks = nn.ModuleList(
            MODELS.build(block, default_args=dict(channels=c)) for c in channels
        )
        top = channels[-1]
        self.context = nn.Sequential(nn.Linear(2 * top, top), nn.ReLU(), nn.Linear(top, top))
        self.handovers = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(channels))
        self.feedback = nn.ModuleList(nn.Conv2d(10, c, 1) for c in channels[:-1])
        self.heads = nn.ModuleList(nn.Conv2d(c, self.head.channels, 1) for c in channels)
        with torch.no_grad():
            for parameter in self.heads.parameters():
                parameter.mul_(0.1)
        self.encoder: Any = MODELS.build(encoder) if encoder else None
        if self.encoder:
            if list(self.encoder.strides) != [cell * 2**level for level in range(len(channels))]:
                raise ValueError(f"the encoder needs levels with cells of {self.encoder.strides}")
            widths = zip(self.encoder.channels, channels, strict=True)
            self.taps = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in widths)

    def init_weights(self) -> None:
        """Give the encoder its pretrained values. MMEngine calls this before a new run."""
        if hasattr(self.encoder, "init_weights"):
            self.encoder.init_weights()

    def forward(self, image: Tensor) -> Tensor:
        maps = self.estimate(area_resize(image, self.thumbnail_side))
        return apply_correction(image, maps, self.passes)

    def trace(self, image: Tensor) -> Trace:
        maps, attention = self._corrections(area_resize(image, self.thumbnail_side), first=0)
        return Trace([apply_correction(image, stage, self.passes) for stage in maps], attention)

    def estimate(self, thumbnail: Tensor) -> Tensor:
        """The correction maps for an image that has been resized to ``thumbnail_side``."""
        return self._corrections(thumbnail, first=-1)[0][0]

    def _corrections(self, thumbnail: Tensor, first: int) -> tuple[list[Tensor], Tensor]:
        count, mirror = thumbnail.shape[0], self.mirror and not self.training
        stages = self._run(torch.cat([thumbnail, thumbnail.flip(3)]) if mirror else thumbnail)
        maps = [self.head(code, view).correction(view) for code, view, _ in stages[first:]]
        if mirror:
            maps = [(both[:count] + both[count:].flip(3)) / 2 for both in maps]
        return maps, torch.stack([stage.attention[:count] for stage in stages[first:]], 1)

    def _encode(self, thumbnail: Tensor) -> tuple[list[View], list[Tensor]]:
        view, x = self.viewer(thumbnail, self.cell)
        known = self.encoder(thumbnail / view.white) if self.encoder else None
        views, features = [view], []
        for level, backbone in enumerate(self.backbones):
            if level:
                views.append(views[-1].halved())
                x = avg_pool2d(x.relu(), 2)
            x = backbone(x) + self.taps[level](known[level]) if known else backbone(x)
            features.append(x)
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
                haze = self.head(code, view)
                seen = [2 * (haze.clear(colour) - 0.4) for colour in view.colours]
                inputs = inputs + self.feedback[level](torch.cat([*seen, code[:, :1]], 1))
                state = inputs + _doubled(self.handovers[level](state))
            coarser, steps = code, self.blocks[level](inputs, state, self.stages[level])
            for state, attention in steps:
                code = coarser + self.heads[level](state)
                stages.append(_Stage(code, view, attention))
        return stages


def _doubled(x: Tensor) -> Tensor:
    return interpolate(x, scale_factor=2, mode="bilinear")
