"""The heavy step of a stage: filter every channel in several ways, and mix the results.

Images here are ``N x H x W x C``.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from foanet_plugin.networks.filters import Window
from foanet_plugin.networks.kernels import LANES, kernels_for
from foanet_plugin.networks.kernels.fused import FusedMix, Tickets


class Bank(NamedTuple):
    """K filters, each followed by a matrix.

    ``taps`` holds the windows' weights one under another, ``T x C``. ``matrices`` is
    ``K x C x C``, input channel first.
    """

    windows: tuple[Window, ...]
    taps: Tensor
    matrices: Tensor


class Terms(NamedTuple):
    """A bank's K results for one image, ``N x K x H x W x C``, for one use in ``mix``."""

    images: Tensor
    ticket: Tensor | None = None


def uses_kernels(x: Tensor) -> bool:
    """Whether our kernels serve this tensor. Other devices and exports use PyTorch's operators."""
    captured = torch.compiler.is_compiling() or torch.jit.is_tracing()
    return not captured and x.dtype != torch.float64 and kernels_for(x.device) is not None


def precompute(x: Tensor, bank: Bank, uses: int) -> list[Terms]:
    """Each ``filter_i(x) @ matrices[i]``, computed once for this many uses."""
    if not uses_kernels(x):
        images = torch.stack(_filtered(x, bank), 1).flatten(2, 3) @ bank.matrices
        return [Terms(images.unflatten(2, (x.shape[1], x.shape[2])))] * uses
    ones = x.new_ones(len(x), len(bank.windows))
    images = _fused(x, bank, ones, x.new_zeros(*ones.shape, x.shape[3]))
    return [Terms(images.detach(), ticket) for ticket in Tickets.apply(images, uses)]


def mix(
    x: Tensor,
    bank: Bank,
    gains: Tensor,
    bias: Tensor,
    terms: Terms | None = None,
    residual: bool = False,
) -> Tensor:
    """``bias + sum_i gains[i] * (filter_i(x) @ matrices[i] + terms[i])``, for each image.

    ``gains`` is ``N x K`` and ``bias`` is ``N x C``.
    With ``residual``, the result is ``x + relu(...)``.
    """
    if uses_kernels(x):
        out = _fused(x, bank, gains, bias[:, None], terms, residual).squeeze(1)
        return out if out.shape == x.shape else out[..., : x.shape[3]]
    matrices = (gains[:, :, None, None] * bank.matrices).flatten(1, 2)
    out = (torch.cat(_filtered(x, bank), 3).flatten(1, 2) @ matrices).view_as(x)
    out = out + bias[:, None, None]
    if terms:
        out = out + (gains[:, None] @ terms.images.flatten(2)).view_as(x)
    return x + out.relu() if residual else out


def _filtered(x: Tensor, bank: Bank) -> list[Tensor]:
    image, sizes = x.permute(0, 3, 1, 2), [window.size**2 for window in bank.windows]
    each = zip(bank.windows, bank.taps.split(sizes), strict=True)
    return [window.apply(image, taps).permute(0, 2, 3, 1) for window, taps in each]


def _fused(
    x: Tensor, bank: Bank, gains: Tensor, bias: Tensor,
    terms: Terms | None = None, residual: bool = False,
) -> Tensor:  # fmt: skip
    taps, matrices = bank.taps, gains[:, :, None, None] * bank.matrices
    if extra := -x.shape[3] % LANES:
        x, taps, bias = (functional.pad(tensor, (0, extra)) for tensor in (x, taps, bias))
        matrices = functional.pad(matrices, (0, extra, 0, extra))
    if terms is None:
        terms, gains = Terms(x.new_empty(len(x), 0, *x.shape[1:])), gains[:, :0]
    floats = (tensor.float() for tensor in (x, matrices, taps, bias, terms.images, gains))
    return FusedMix.apply(bank.windows, residual, *floats, terms.ticket)
