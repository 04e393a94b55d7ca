"""The literal model: the paper's equations as written, in eager PyTorch.

It is the oracle of the tests and the baseline of every speed ratio.
"""

import torch
from torch import Tensor

from foanet_plugin.networks.foanet import FOANet
from foanet_plugin.networks.staged import StagedNetwork, Trace


class LiteralFOANet(StagedNetwork):
    """Computes what ``network`` computes, with the same parameters and none of its rewrites."""

    strategy, size_multiple = "whole", 1

    def __init__(self, network: FOANet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        return self._run(image, every_stage=False).images[-1]

    def trace(self, image: Tensor) -> Trace:
        return self._run(image, every_stage=True)

    def _run(self, image: Tensor, every_stage: bool) -> Trace:
        backbone, block = self.network.backbone, self.network.block
        features = backbone.stem(image.contiguous())
        for residual in backbone.blocks:
            features = features + residual.second(torch.relu(residual.first(features)))
        state, images, weights = features, [], []
        for stage in range(1, self.network.stages + 1):
            f = torch.cat([features, state], 1)
            a = block.attention(f.mean((2, 3)))
            weighted = [
                a[:, i, None, None, None] * operation(f)
                for i, operation in enumerate(block.operations.values())
            ]
            state = state + torch.relu(block.merge(torch.cat(weighted, 1)))
            if every_stage or stage == self.network.stages:
                images.append(image + self.network.head(state))
            weights.append(a)
        return Trace(images, torch.stack(weights, 1))
