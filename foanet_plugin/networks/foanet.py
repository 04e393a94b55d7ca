"""The paper's network."""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from foanet_plugin.networks.mixing import uses_kernels
from foanet_plugin.networks.padding import round_up
from foanet_plugin.networks.staged import StagedNetwork, Trace
from foanet_plugin.registry import MODELS


@MODELS.register_module()
class FOANet(StagedNetwork):
    """Extracts features once, refines a state in weight-shared stages, and adds it to the input.

    Args:
        channels: Of the features and the state.
        stages: Passes of the feedback loop.
        backbone: Config of a module from ``in_channels`` to ``channels``. The default is FEB.
        block: Config of the feedback block. The default is FOA.
        task: What it is trained to restore, such as ``dehaze``. Its weights then say so.

    >>> FOANet(channels=16, stages=2)(torch.rand(1, 3, 5, 7)).shape
    torch.Size([1, 3, 5, 7])
    """

    strategy = "banded"

    def __init__(
        self,
        channels: int = 32,
        stages: int = 10,
        backbone: Mapping[str, Any] | None = None,
        block: Mapping[str, Any] | None = None,
        task: str | None = None,
    ) -> None:
        super().__init__()
        if channels < 1 or stages < 1:
            raise ValueError("channels and stages must be positive")
        self.channels, self.stages = channels, stages
        if task:
            self.task = task
        width = dict(channels=channels)
        self.backbone = MODELS.build(
            backbone or dict(type="FEB"), default_args=dict(in_channels=3, **width)
        )
        self.block = MODELS.build(block or dict(type="FOA"), default_args=width)
        self.head = nn.Conv2d(channels, 3, 1)
        with torch.no_grad():  # Start close to returning the input.
            for parameter in self.head.parameters():
                parameter.mul_(0.1)

    @property
    def pixel_bytes(self) -> int:
        """The memory for each pixel of a whole pass, with its cache of every operation's result."""
        operations = len(getattr(self.block, "operations", ())) or 9
        if uses_kernels(self.head.weight):
            return 4 * round_up(self.channels, 16) * (operations + 5)
        # PyTorch's operators also hold each filter's result, and then all of them side by side.
        return self.head.weight.element_size() * self.channels * (3 * operations + 4)

    def forward(self, image: Tensor) -> Tensor:
        state, _ = deque(self._states(image), maxlen=1).pop()
        return self.render(image, state)

    def trace(self, image: Tensor) -> Trace:
        stages = [(self.render(image, state), weights) for state, weights in self._states(image)]
        images, attention = zip(*stages, strict=True)
        return Trace(list(images), torch.stack(attention, 1))

    def render(self, image: Tensor, state: Tensor) -> Tensor:
        """The image that a state stands for."""
        return image + self.head(state)

    def _states(self, image: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        features = self.backbone(image)
        return self.block(features, features, self.stages)
