"""Runs a network on a batch and evaluates a config's losses."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from foanet_plugin.errors import ConfigError
from foanet_plugin.registry import MODELS


class StageLoss(nn.Module):
    """A loss called with ``(stages, degraded, clean)``. Any other gets ``(restored, clean)``."""


class Objective(nn.ModuleDict):
    """Losses by name; None removes one."""

    def __init__(self, losses: Mapping[str, Mapping[str, Any] | None]) -> None:
        if not isinstance(losses, Mapping) or not any(losses.values()):
            raise ConfigError("Give at least one loss, as losses=dict(name=dict(type=...)).")
        super().__init__({name: MODELS.build(cfg) for name, cfg in losses.items() if cfg})

    def forward(self, network: nn.Module, degraded: Tensor, clean: Tensor) -> dict[str, Tensor]:
        """Each loss's weighted value, as ``loss_<name>``."""
        trace = getattr(network, "trace", None)
        if trace and any(isinstance(loss, StageLoss) for loss in self.values()):
            stages = trace(degraded).images
        else:
            stages = [network(degraded)]
        return {
            f"loss_{name}": loss(stages, degraded, clean)
            if isinstance(loss, StageLoss)
            else loss(stages[-1], clean)
            for name, loss in self.items()
        }
