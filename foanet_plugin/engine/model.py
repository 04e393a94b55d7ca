"""The MMEngine model, which joins a network to its losses."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from mmengine.model import BaseModel
from torch import Tensor

from foanet_plugin.losses import Objective
from foanet_plugin.registry import MODELS


@MODELS.register_module()
class RestorationModel(BaseModel):
    """Trains any network that maps ``N x 3 x H x W`` RGB in [0, 1] to the same.

    Args:
        network: The network's config.
        losses: Configs by name; None removes one.
    """

    def __init__(
        self, network: Mapping[str, Any], losses: Mapping[str, Mapping[str, Any] | None]
    ) -> None:
        super().__init__()
        self.network = MODELS.build(network)
        self.objective = Objective(losses)
        self._compiled: Callable[..., dict[str, Tensor]] | None = None

    def init_weights(self) -> None:
        """Networks initialise themselves when built, unless they follow MMEngine's convention."""
        if hasattr(self.network, "init_weights"):
            self.network.init_weights()

    def compile_training(self) -> None:
        """Compile the network and its losses as one graph, replayed as a CUDA graph on a GPU."""
        self._compiled = torch.compile(self.objective, mode="reduce-overhead")

    def forward(  # type: ignore[override]
        self, degraded: Tensor, clean: Tensor | None = None, mode: str = "tensor"
    ) -> Any:
        """The losses by name if ``mode`` is ``loss``, or else the restored batch."""
        if mode == "loss":
            return (self._compiled or self.objective)(self.network, degraded, clean)
        return self.network(degraded)
