"""The multi-scale FOANet: the feedback loop runs on every pixel's detail, coarse to fine."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pixel_shuffle, pixel_unshuffle

from foanet_plugin.networks.mixing import uses_kernels
from foanet_plugin.networks.operations import PAPER_OPERATIONS
from foanet_plugin.networks.padding import mirrored, round_up
from foanet_plugin.networks.staged import StagedNetwork, Trace
from foanet_plugin.registry import MODELS

_OPERATIONS = {name: PAPER_OPERATIONS[name] for name in ("separable3", "dilated3")}
_DETAIL = 8  # Noise and fine detail are about this many times fainter than the picture.


@MODELS.register_module()
class MultiScaleFOANet(StagedNetwork):
    """Removes noise and blur, working at a half, a quarter, an eighth... of the image's size.

    The finest level holds each 2x2 block of pixels as channels, so no detail is lost. It has a
    second backbone where the others have feedback, which at that size is quicker and learns more.
    Each stage attends by a learnt query, not by the image's means. So a pixel's result depends
    only on its surroundings, and tiles give the whole image's result.

    Args:
        channels: For each level, finest first. Multiples of 16 are the quickest.
        blocks: The backbone's residual blocks at each level.
        stages: Feedback stages at each level but the finest.
        backbone: Config of each level's feature extractor. The default is FEB.
        block: Config of each level's feedback block. The default is FOA with two operations.
        task: What it is trained to restore, such as ``denoise``. Its weights then say so.

    >>> MultiScaleFOANet()(torch.rand(1, 3, 5, 7)).shape
    torch.Size([1, 3, 5, 7])
    """

    def __init__(
        self,
        channels: Sequence[int] = (32, 48, 64),
        blocks: Sequence[int] = (0, 1, 1),
        stages: Sequence[int] = (1, 1),
        backbone: Mapping[str, Any] | None = None,
        block: Mapping[str, Any] | None = None,
        task: str | None = None,
    ) -> None:
        super().__init__()
        if not len(channels) == len(blocks) == len(stages) + 1 or min(stages, default=0) < 1:
            raise ValueError("channels and blocks need one value a level; stages one fewer, from 1")
        self.channels, self.stages, self.task = list(channels), list(stages), task
        self.size_multiple = 2 ** len(channels)
        backbone = backbone or dict(type="FEB")
        block = block or dict(type="FOA", operations=_OPERATIONS)

        def extractor(given: int, level: int) -> nn.Module:
            sizes = dict(in_channels=given, channels=channels[level], blocks=blocks[level])
            return MODELS.build(backbone, default_args=sizes)

        self.backbones = nn.ModuleList(
            map(extractor, [15, *channels[1:]], range(len(channels)), strict=True)
        )
        self.finish = extractor(channels[0], 0)
        self.blocks: Any = nn.ModuleList(
            MODELS.build(block, default_args=dict(channels=c)) for c in channels[1:]
        )
        self.queries = nn.ParameterList(
            torch.randn(n, 2 * c) for n, c in zip(stages, channels[1:], strict=True)
        )
        self.downs = nn.ModuleList(nn.Conv2d(a, b, 2, 2) for a, b in pairwise(channels))
        self.ups = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, 2) for a, b in pairwise(channels))
        self.head = nn.Conv2d(channels[0], 12, 3, padding=1)
        with torch.no_grad():  # Start close to returning the input.
            for parameter in self.head.parameters():
                parameter.mul_(0.1)

    @property
    def reach(self) -> int | None:
        """How many pixels away it looks, if every part says."""
        parts = [*self.backbones, self.finish, *self.blocks]
        reaches: list[Any] = [getattr(part, "reach", None) for part in parts]
        if None in reaches:
            return None
        levels = zip(reaches, reaches[len(self.backbones) :], [1, *self.stages], strict=False)
        cells = [down + up * stages for down, up, stages in levels]
        cells[0] += 2  # The surroundings in ``_described``, and the head.
        return sum(n * 2**level for level, n in enumerate(cells, 1)) + self.size_multiple - 1

    @property
    def pixel_bytes(self) -> int:
        """The memory for each pixel of a whole pass, with room for what an allocator keeps."""
        copies = 10 if uses_kernels(self.head.weight) else 20
        return 64 + sum(4 * copies * c // 4**level for level, c in enumerate(self.channels, 1))

    def forward(self, image: Tensor) -> Tensor:
        features = self._encode(image)
        level, state, _ = deque(self._states(features), maxlen=1).pop()
        return self._render(image, features[:level], state)

    def trace(self, image: Tensor) -> Trace:
        """Each stage is shown as the result would be with no later stage."""
        features = self._encode(image)
        stages = list(self._states(features))
        images = [self._render(image, features[:level], state) for level, state, _ in stages]
        return Trace(images, torch.stack([attention for *_, attention in stages], 1))

    def _encode(self, image: Tensor) -> list[Tensor]:
        height, width = (round_up(n, self.size_multiple) for n in image.shape[2:])
        features = [self.backbones[0](_described(mirrored(image, (height, width))))]
        for down, backbone in zip(self.downs, self.backbones[1:], strict=True):
            features.append(backbone(down(features[-1]).relu_()))
        return features

    def _states(self, features: list[Tensor]) -> Iterator[tuple[int, Tensor, Tensor]]:
        state = features[-1]
        for level in range(len(features) - 1, 0, -1):
            block, inputs = self.blocks[level - 1], features[level]
            if level < len(self.ups):
                state = self.ups[level](state).add_(inputs)
            for weights in block.attend(*self.queries[level - 1].chunk(2, 1)):
                attention = weights.expand(state.shape[0], -1)
                state = block.step(inputs, state, attention)
                yield level, state, attention

    def _render(self, image: Tensor, finer: list[Tensor], state: Tensor) -> Tensor:
        for level in reversed(range(len(finer))):
            state = self.ups[level](state).add_(finer[level])
        blocks = self.head(self.finish(state.relu_()).relu_())
        change = pixel_shuffle(blocks.contiguous(), 2)[:, :, : image.shape[2], : image.shape[3]]
        return image.add(change, alpha=1 / _DETAIL)


def _described(image: Tensor) -> Tensor:
    """At half size: the colour around each 2x2 block, and how its pixels differ from that."""
    blocks = pixel_unshuffle(image.contiguous(), 2).unflatten(1, (3, 4))
    around = avg_pool2d(blocks.mean(2), 3, 1, 1, count_include_pad=False)
    detail = (blocks - around[:, :, None]).flatten(1, 2)
    return torch.cat([detail * _DETAIL, 2 * around - 1], 1)
