"""``Restorer``: the one way from a degraded image to a restored one."""

import os
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from foanet_plugin.errors import FoanetError, MediaError
from foanet_plugin.inference import bands
from foanet_plugin.inference.device import default_budget, pick_device
from foanet_plugin.inference.maps import correct, thumbnail
from foanet_plugin.inference.steadying import Steadier
from foanet_plugin.inference.unpacking import unpack
from foanet_plugin.media.pixels import Pixels, convert
from foanet_plugin.networks import FOANet, RealTimeFOANet, StagedNetwork
from foanet_plugin.weights import read_weights

ImageT = TypeVar("ImageT")

MAX_STRENGTH = 2.0


class Stages(NamedTuple):
    """Each stage's image, and the attention: ``stages x operations``, after N for a batch."""

    images: list[Any]
    attention: Pixels
    operations: list[str]


class Restorer:
    """Restores arrays, PIL images and tensors. One instance can serve many threads.

    Args:
        weights: A shipped name, a weight file, a checkpoint, or a network.
        device: The default is a GPU if there is one, or where a given network already is.
        strength: 0 changes nothing, 1 is the model's own result, and up to 2 goes further.
        memory: Bytes that an image may take before the paper's network works in bands.

    >>> Restorer("dark_channel")(np.full((4, 6, 3), 200, np.uint8)).shape
    (4, 6, 3)
    """

    def __init__(
        self,
        weights: str | os.PathLike[str] | nn.Module = "general",
        device: str | torch.device | None = None,
        strength: float = 1.0,
        memory: float | None = None,
    ) -> None:
        if isinstance(weights, nn.Module):
            network = weights
            device = device or next((p.device for p in network.parameters()), None)
        else:
            network = read_weights(weights).build()
        self.device, self.strength = pick_device(device), _checked(strength)
        self.network = network.to(self.device).eval()
        self.memory = memory or default_budget(self.device)

    @property
    def is_light(self) -> bool:
        """Whether a call takes so little memory that several may run side by side."""
        return isinstance(self.network, RealTimeFOANet)

    def __call__(
        self, image: ImageT, strength: float | None = None, steadier: Steadier | None = None
    ) -> ImageT:
        """The restored image, in the same type, shape and dtype. Alpha is untouched.

        Args:
            image: ``H x W`` or ``H x W x C`` array, PIL image, or ``(N x) C x H x W`` tensor; grey
                or RGB, with or without alpha; uint8, uint16 or float in [0, 1].
            strength: For this call only.
            steadier: One ``Steadier`` for all the frames of a video, given in order.
        """
        strength = self.strength if strength is None else _checked(strength)
        parts, rebuild = unpack(image)
        restore = self._by_maps if isinstance(self.network, RealTimeFOANet) else self._whole
        with torch.no_grad():
            return rebuild([restore(rgb, strength, steadier) for rgb in parts])

    def trace(self, image: Any) -> Stages:
        """Every stage's image at full strength. A network without stages counts as one."""
        parts, rebuild = unpack(image)
        with torch.no_grad():
            images, weights = zip(*map(self._trace, parts), strict=True)
        attention = np.stack(weights) if getattr(image, "ndim", 0) == 4 else weights[0]
        stages = [rebuild(list(stage)) for stage in zip(*images, strict=True)]
        return Stages(stages, attention, getattr(self.network, "operation_names", []))

    def _by_maps(self, rgb: Pixels, strength: float, steadier: Steadier | None) -> Pixels:
        assert isinstance(self.network, RealTimeFOANet)
        rgb = np.ascontiguousarray(rgb)  # Once, or both full-size steps would copy it.
        small = thumbnail(rgb, self.network.thumbnail_side).to(self.device)
        if steadier:
            maps = steadier(small, steadier.recent(small, self.network.estimate))
        else:
            maps = self.network.estimate(small)
        return correct(rgb, strength * _finite(maps).float())

    def _whole(self, rgb: Pixels, strength: float, steadier: Steadier | None) -> Pixels:
        image, banded = self._tensor(rgb), self._banded(rgb)
        result = bands.restore_in_bands(banded, image) if banded else self.network(image)
        if result.shape != image.shape:
            raise MediaError(f"The network turned {list(image.shape)} into {list(result.shape)}.")
        if steadier:
            change = adaptive_avg_pool2d(_finite(result) - image, 32)
            shift = steadier(image, change) - change
            result = result + interpolate(shift, image.shape[2:], mode="bilinear")
        return _array(result if strength == 1 else image.lerp(result.float(), strength), rgb)

    def _trace(self, rgb: Pixels) -> tuple[list[Pixels], Pixels]:
        image = self._tensor(rgb)
        if banded := self._banded(rgb):
            stages = bands.banded_stages(banded, image)
            pairs = [(_array(banded.render(image, state), rgb), a[0]) for state, a in stages]
            return [pair[0] for pair in pairs], torch.stack([p[1] for p in pairs]).cpu().numpy()
        if isinstance(self.network, StagedNetwork):
            images, attention = self.network.trace(image)
            return [_array(stage, rgb) for stage in images], attention[0].float().cpu().numpy()
        return [self._whole(rgb, 1.0, None)], np.empty((1, 0), np.float32)

    def _banded(self, rgb: Pixels) -> FOANet | None:
        network, pixels = self.network, rgb.shape[0] * rgb.shape[1]
        if isinstance(network, FOANet) and bands.needs_bands(network, pixels, self.memory):
            return network
        return None

    def _tensor(self, rgb: Pixels) -> Tensor:
        floats = np.require(convert(rgb, np.float32), requirements=["C", "W"])
        return torch.from_numpy(floats)[None].permute(0, 3, 1, 2).to(self.device)


def _array(result: Tensor, like: Pixels) -> Pixels:
    pixels = _finite(result)[0].permute(1, 2, 0).float().clamp(0, 1).contiguous()
    return convert(pixels.cpu().numpy(), like.dtype)


def _finite(result: Tensor) -> Tensor:
    if not result.sum().isfinite():
        raise MediaError("The network's result is not finite. Its weights are broken: use others.")
    return result


def _checked(strength: float) -> float:
    if not 0 <= strength <= MAX_STRENGTH:
        raise FoanetError(f"The strength is {strength}. Choose from 0 to {MAX_STRENGTH:g}.")
    return strength
