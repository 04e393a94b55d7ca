"""Runs a network on a batch and evaluates a config's losses."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import interpolate

from foanet_plugin.errors import ConfigError, TrainingError
from foanet_plugin.networks.contract import speaks_for_forward
from foanet_plugin.registry import MODELS


class StageLoss(nn.Module):
    """A loss called with ``(stages, degraded, clean)``."""


class InputLoss(nn.Module):
    """A loss called with ``(restored, degraded, clean)``."""


class Objective(nn.ModuleDict):
    """Losses by name; None removes one. An ordinary loss is called with ``(restored, clean)``."""

    def __init__(self, losses: Mapping[str, Mapping[str, Any] | None]) -> None:
        if not isinstance(losses, Mapping) or not any(losses.values()):
            raise ConfigError("Give at least one loss, as losses=dict(name=dict(type=...)).")
        super().__init__({name: MODELS.build(cfg) for name, cfg in losses.items() if cfg})

    def forward(self, network: Any, degraded: Tensor, clean: Tensor) -> dict[str, Tensor]:
        """Each loss's weighted value, as ``loss_<name>``.

        A network may return images at several sizes. Each loss is then summed over all of them,
        against the clean image at that size.
        """
        wants_stages = any(isinstance(loss, StageLoss) for loss in self.values())
        if wants_stages and speaks_for_forward(network, "trace"):
            scales = [network.trace(degraded).images]
        else:
            scales = [[image] for image in _images(network(degraded), clean)]
        values: dict[str, Tensor] = {}
        for stages in scales:
            start, target = (_resized(image, stages[-1]) for image in (degraded, clean))
            for name, loss in self.items():
                result = stages if isinstance(loss, StageLoss) else stages[-1]
                sees_input = isinstance(loss, StageLoss | InputLoss)
                value = loss(result, start, target) if sees_input else loss(result, target)
                key = f"loss_{name}"
                values[key] = values[key] + value if key in values else value
        return values


def _images(output: Any, clean: Tensor) -> list[Tensor]:
    """The images in a network's output, of which the largest has the clean image's shape."""
    parts = output if isinstance(output, list | tuple) else [output]
    tensors = [part for part in parts if isinstance(part, Tensor)]
    images = [part for part in tensors if part.ndim == 4 and part.shape[:2] == clean.shape[:2]]
    if not images or max(images, key=Tensor.numel).shape != clean.shape:
        found = [list(part.shape) for part in tensors] or f"a {type(output).__name__}"
        raise TrainingError(
            f"The network turned {list(clean.shape)} into {found}. It must return an image of "
            "its input's shape, or a list of images whose largest has that shape."
        )
    return images


def _resized(image: Tensor, like: Tensor) -> Tensor:
    return image if image.shape == like.shape else interpolate(image, like.shape[2:], mode="area")
