"""Gives a network an image of a size that it takes, and cuts its result back."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from foanet_plugin.errors import MediaError
from foanet_plugin.networks.contract import final_image


def round_up(length: int, multiple: int) -> int:
    """The first multiple from ``length`` on."""
    if _surely(length % multiple == 0):  # An export would not see that the sum below is the same.
        return length
    return (length + multiple - 1) // multiple * multiple


def call_padded(network: Callable[[Tensor], Any], image: Tensor, size: tuple[int, int]) -> Tensor:
    """The network's result for ``N x 3 x H x W``, mirrored out to ``size`` below and to the right.

    The network gets a contiguous copy, which it may view or change as it likes.
    """
    padded = mirrored(image, size).clone(memory_format=torch.contiguous_format)
    result = final_image(network(padded))
    if not torch.compiler.is_exporting() and result.shape != padded.shape:
        raise MediaError(
            f"The network turned {list(padded.shape)} into {list(result.shape)}. "
            "Use one that keeps an RGB image's shape."
        )
    return result[:, :, : image.shape[2], : image.shape[3]]


def mirrored(image: Tensor, size: tuple[int, int]) -> Tensor:
    """PyTorch's ``reflect`` padding up to ``size``, which here may be longer than the image."""
    for axis, length in enumerate(size, 2):
        if not _surely(length == image.shape[axis]):
            period: Any = torch.sym_max(2 * image.shape[axis] - 2, 1)
            places = torch.arange(length, device=image.device)
            places = places - places // period * period
            image = image.index_select(axis, torch.minimum(places, period - places))
    return image


def _surely(claim: Any) -> bool:
    """Whether it holds; during an export, for every size that the graph may get."""
    if isinstance(claim, bool):
        return claim
    from torch.fx.experimental.symbolic_shapes import statically_known_true

    return statically_known_true(claim)
