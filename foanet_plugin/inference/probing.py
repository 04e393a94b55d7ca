"""Finds out, from passes over small images, what a network does not state."""

import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from foanet_plugin.errors import FoanetError, MediaError
from foanet_plugin.inference.device import is_out_of_memory
from foanet_plugin.networks.contract import contract_of, final_image
from foanet_plugin.networks.padding import call_padded, round_up

# Halvings first; then halvings with windows or shuffles of 3, 7 and 5.
_MULTIPLES = (*(odd << n for odd in (1, 3, 7, 5) for n in range(7) if odd << n <= 112), 128, 256)
_SMALL_SIDE, _SAFE_SIDE = 32, 128
_UNSEEN_SHARE = 2  # Operators take working memory beside the tensors that they return.
_LEAST_BYTES, _UNKNOWN_BYTES = 128, 4096
_REMEDY = "If it takes only some sizes, state its size_multiple or fixed_size."


class Fitted:
    """A network that takes ``N x 3 x H x W`` of any size, and returns one image like it."""

    def __init__(self, network: nn.Module, device: torch.device) -> None:
        self.network, self.device, self.contract = network, device, contract_of(network)

    def __call__(self, image: Tensor) -> Tensor:
        height, width = image.shape[2:]
        size, coarse = self.size_for(height, width), round_up(_SAFE_SIDE, self.multiple)
        # Many networks have a least size, which none states. They get a second, roomier try.
        roomy = self.contract.fixed_size or (round_up(height, coarse), round_up(width, coarse))
        while True:
            try:
                return call_padded(self._forward, image, size)
            except Exception as error:
                if is_out_of_memory(error) or (size == roomy and isinstance(error, FoanetError)):
                    raise
                if size == roomy:
                    raise MediaError(
                        f"{type(self.network).__name__} fails on a {width}x{height} image "
                        f"({_first_line(error)}). {_REMEDY}"
                    ) from error
            size = roomy

    @cached_property
    def multiple(self) -> int:
        """The stated size multiple, or else the first for which the network keeps the shape."""
        if self.contract.size_multiple or self.contract.fixed_size:
            return self.contract.size_multiple or 1
        failures = []
        for multiple in _MULTIPLES:
            side = round_up(_SMALL_SIDE, multiple)
            image = self._pattern(side, side + multiple)  # No larger number divides both.
            try:
                shape = final_image(self._forward(image)).shape
            except Exception as error:  # A misfit can fail in any way.
                if isinstance(error, FoanetError) or is_out_of_memory(error):
                    raise
                failures.append(_first_line(error))
                continue
            if shape == image.shape:
                return multiple
            failures.append(f"it turned {list(image.shape)} into {list(shape)}")
            if shape[1] != 3 or shape[2:] in [(n * side, n * (side + multiple)) for n in (2, 3, 4)]:
                raise MediaError(
                    f"{type(self.network).__name__} turns {list(image.shape)} into "
                    f"{list(shape)}. Use a network that keeps an RGB image's shape."
                )
        raise MediaError(
            f"{type(self.network).__name__} restores an RGB image at none of the sizes tried "
            f"({failures[0]}). {_REMEDY}"
        )

    @cached_property
    def pixel_bytes(self) -> float:
        """The memory that each pixel takes during a pass, as stated or as measured."""
        if (stated := getattr(self.network, "pixel_bytes", None)) is not None:
            return max(stated, _LEAST_BYTES)
        if hasattr(self.network, "pixel_bytes") or isinstance(self.network, torch.jit.ScriptModule):
            return _UNKNOWN_BYTES  # Its steps cannot be watched from here.
        try:
            side = round_up(2 * _SMALL_SIDE, self.multiple)
            small, large = (_peak_bytes(self, self._pattern(n, n)) for n in (side, 2 * side))
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            return _UNKNOWN_BYTES
        return max(_UNSEEN_SHARE * (large - small) / (3 * side**2), _LEAST_BYTES)

    def size_for(self, height: int, width: int) -> tuple[int, int]:
        """The size to which such an image is padded."""
        fixed = self.contract.fixed_size
        return fixed or (round_up(height, self.multiple), round_up(width, self.multiple))

    def _forward(self, image: Tensor) -> Any:
        kinds = (p.dtype for p in self.network.parameters() if p.is_floating_point())
        return self.network(image.to(next(kinds, image.dtype)))

    def _pattern(self, height: int, width: int) -> Tensor:
        generator = torch.Generator().manual_seed(0)  # A run's own random numbers are left alone.
        return torch.rand(1, 3, height, width, generator=generator).to(self.device)


class _Ledger(TorchFunctionMode):
    """Follows the memory of every tensor that a PyTorch function returns on this thread."""

    def __init__(self) -> None:
        super().__init__()
        self.alive: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()
        self.peak = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        for item in result if isinstance(result, list | tuple) else [result]:
            if isinstance(item, Tensor) and item.layout == torch.strided:
                self.alive.add(item.untyped_storage())
                self.peak = max(self.peak, sum(storage.nbytes() for storage in self.alive))
        return result


def _peak_bytes(network: Callable[[Tensor], Tensor], image: Tensor) -> int:
    with _Ledger() as ledger:
        network(image)
    return ledger.peak


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0][:300]
