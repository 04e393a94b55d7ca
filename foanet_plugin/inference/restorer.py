"""``Restorer``: the one way from a degraded image to a restored one."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from foanet_plugin.errors import FoanetError
from foanet_plugin.inference.by_graphs import strategy_of
from foanet_plugin.inference.device import CPU_BUDGET, has_gpu
from foanet_plugin.inference.frames import Frame, Strategy, is_tensor
from foanet_plugin.inference.steadying import Steadier
from foanet_plugin.inference.unpacking import unpack
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.shipping import derived

if TYPE_CHECKING:
    import torch

    from foanet_plugin.inference.loading import Loaded

type Source = str | os.PathLike[str] | torch.nn.Module

MAX_STRENGTH = 2.0


class Stages(NamedTuple):
    """Each stage's image, and the attention: ``stages x operations``, after N for a batch."""

    images: list[Any]
    attention: Pixels
    operations: list[str]


class Restorer:
    """Restores arrays, PIL images and tensors. One instance can serve many threads.

    Shipped models that have graphs run from those on a CPU, and PyTorch is then not imported.

    Args:
        weights: A shipped name, a weight file, a checkpoint, an ONNX file, or a network. A list
            of them is applied in order.
        device: The default is where a given network already is, or else a GPU if there is one.
            A shipped real-time model uses that only for tensors that are on a GPU.
        strength: 0 changes nothing, 1 is the model's own result, and up to 2 goes further.
        memory: Bytes that an image may take before it is worked on in tiles or bands.

    >>> Restorer("dark_channel")(np.full((4, 6, 3), 200, np.uint8)).shape
    (4, 6, 3)
    """

    def __init__(
        self,
        weights: Source | Sequence[Source] = "general",
        device: str | torch.device | None = None,
        strength: float = 1.0,
        memory: float | None = None,
    ) -> None:
        sources: list[Any] = list(weights) if isinstance(weights, list | tuple) else [weights]
        if not sources:
            raise FoanetError("The list of weights is empty. Give at least one, such as 'general'.")
        self.sources, self.strength, self.memory = sources, _checked(strength), memory
        self.given_device = device
        models = list(filter(None, map(derived, sources)))
        if len(models) == len(sources):
            graphs = [graph for model in models for graph in model.graphs]
            self._strategy = strategy_of(graphs, memory or CPU_BUDGET)
            #: What the weights or their network say that they restore, such as ``dehaze``.
            self.task: str | None = "+".join(model.task for model in models)
            if (str(device) == "cpu") if device else (self.is_light or not has_gpu()):
                return
        self._strategy, self.task = self._loaded, getattr(self.network, "task", None)

    @property
    def network(self) -> torch.nn.Module:
        """The network in PyTorch."""
        return self._loaded.network

    @property
    def device(self) -> torch.device:
        """Where that network is."""
        return self._loaded.device

    @property
    def is_light(self) -> bool:
        """Whether it works by maps, in so little memory that several calls may run side by side."""
        return self._strategy.is_light

    def __call__[ImageT](
        self, image: ImageT, strength: float | None = None, steadier: Steadier | None = None
    ) -> ImageT:
        """The restored image, in the same type, shape and dtype.

        Alpha is untouched. Pixels under zero alpha are too, and play no part in the result.

        Args:
            image: ``H x W`` or ``H x W x C`` array, PIL image, or ``(N x) C x H x W`` tensor; grey
                or RGB, with or without alpha; uint8, uint16 or float in [0, 1].
            strength: For this call only.
            steadier: One ``Steadier`` for all the frames of a video, given in order.
        """
        strength = self.strength if strength is None else _checked(strength)
        parts, rebuild = unpack(image)
        return rebuild([self._for(rgb).restore(rgb, strength, steadier) for rgb in parts])

    def trace(self, image: Any) -> Stages:
        """Every stage's image at full strength. A network without stages counts as one."""
        parts, rebuild = unpack(image)
        images, weights = zip(*map(self._loaded.trace, parts), strict=True)
        attention = np.stack(weights) if getattr(image, "ndim", 0) == 4 else weights[0]
        stages = [rebuild(list(stage)) for stage in zip(*images, strict=True)]
        names = getattr(self.network, "operation_names", []) if attention.shape[-1] else []
        return Stages(stages, attention, names)

    @cached_property
    def _loaded(self) -> Loaded:
        from foanet_plugin.inference.loading import Loaded

        return Loaded(self.sources, self.given_device, self.memory)

    def _for(self, frame: Frame) -> Strategy:
        return self._loaded if is_tensor(frame) and not frame.is_cpu else self._strategy


def _checked(strength: float) -> float:
    if not 0 <= strength <= MAX_STRENGTH:
        raise FoanetError(f"The strength is {strength}. Choose from 0 to {MAX_STRENGTH:g}.")
    return strength
