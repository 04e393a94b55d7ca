"""``Restorer``: the one way from a degraded image to a restored one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import nn

from foanet_plugin.errors import FoanetError
from foanet_plugin.inference.borrowing import evaluating
from foanet_plugin.inference.device import default_budget, pick_device
from foanet_plugin.inference.steadying import Steadier
from foanet_plugin.inference.strategies import strategy_for
from foanet_plugin.inference.unpacking import unpack
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.networks.cascade import Cascade
from foanet_plugin.networks.openmp import brief_spinning, guard_forks
from foanet_plugin.weights import read_weights

ImageT = TypeVar("ImageT")
Source = str | os.PathLike[str] | nn.Module

MAX_STRENGTH = 2.0


class Stages(NamedTuple):
    """Each stage's image, and the attention: ``stages x operations``, after N for a batch."""

    images: list[Any]
    attention: Pixels
    operations: list[str]


class Restorer:
    """Restores arrays, PIL images and tensors. One instance can serve many threads.

    Args:
        weights: A shipped name, a weight file, a checkpoint, an ONNX file, or a network. A list
            of them is applied in order.
        device: The default is a GPU if there is one, or where a given network already is.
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
        guard_forks()
        sources: list[Any] = list(weights) if isinstance(weights, list | tuple) else [weights]
        if not sources:
            raise FoanetError("The list of weights is empty. Give at least one, such as 'general'.")
        parts = [x if isinstance(x, nn.Module) else read_weights(x).build().eval() for x in sources]
        given = (p for x in sources if isinstance(x, nn.Module) for p in x.parameters())
        device = device or next((p.device for p in given), None)
        device = "cpu" if any(getattr(part, "cpu_only", False) for part in parts) else device
        self._parts = parts
        network = parts[0] if len(parts) == 1 else Cascade({str(n): x for n, x in enumerate(parts)})
        self.device, self.strength = pick_device(device), _checked(strength)
        self.network = network.to(self.device)
        self.memory = memory or default_budget(self.device)
        self._strategy = strategy_for(self.network, self.device, self.memory)

    @property
    def task(self) -> str | None:
        """What the weights or their network say that they restore, such as ``dehaze``."""
        return getattr(self.network, "task", None)

    @property
    def is_light(self) -> bool:
        """Whether a call takes so little memory that several may run side by side."""
        return self._strategy.is_light

    def __call__(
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
        with self._evaluating(), nullcontext() if self.is_light else brief_spinning():
            return rebuild([self._strategy.restore(rgb, strength, steadier) for rgb in parts])

    def trace(self, image: Any) -> Stages:
        """Every stage's image at full strength. A network without stages counts as one."""
        parts, rebuild = unpack(image)
        with self._evaluating(), brief_spinning():
            images, weights = zip(*map(self._strategy.trace, parts), strict=True)
        attention = np.stack(weights) if getattr(image, "ndim", 0) == 4 else weights[0]
        stages = [rebuild(list(stage)) for stage in zip(*images, strict=True)]
        names = getattr(self.network, "operation_names", []) if attention.shape[-1] else []
        return Stages(stages, attention, names)

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        """Each network on its own, since other restorers may share it."""
        with ExitStack() as stack:
            for part in self._parts:
                stack.enter_context(evaluating(part))
            yield


def _checked(strength: float) -> float:
    if not 0 <= strength <= MAX_STRENGTH:
        raise FoanetError(f"The strength is {strength}. Choose from 0 to {MAX_STRENGTH:g}.")
    return strength
