"""The literal model: the paper's equations as written, in eager PyTorch.

It is the oracle of the tests and the baseline of every speed ratio.
"""

import torch
from torch import Tensor

from foanet_plugin.networks.foanet import FOANet
from foanet_plugin.networks.staged import StagedNetwork, Trace


class LiteralFOANet(StagedNetwork):
    """Computes what ``network`` computes, with the same parameters and none of its rewrites."""

    def __init__(self, network: FOANet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        return self.trace(image).images[-1]

    def trace(self, image: Tensor) -> Trace:
        backbone, block = self.network.backbone, self.network.block
        features = backbone.stem(image.contiguous())
        for residual in backbone.blocks:
            features = features + residual.second(torch.relu(residual.first(features)))
        state, images, weights = features, [], []
        for _ in range(self.network.stages):
            f = torch.cat([features, state], 1)
            a = block.attention(f.mean((2, 3)))
            weighted = [
                a[:, i, None, None, None] * operation(f)
                for i, operation in enumerate(block.operations.values())
            ]
            state = state + torch.relu(block.merge(torch.cat(weighted, 1)))
            images.append(image + self.network.head(state))
            weights.append(a)
        return Trace(images, torch.stack(weights, 1))
