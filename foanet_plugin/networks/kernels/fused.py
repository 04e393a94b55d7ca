"""Joins the fused stage to autograd."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from foanet_plugin.networks.filters import Window
from foanet_plugin.networks.kernels import kernels_for


def _contiguous(*tensors: Tensor) -> list[Tensor]:
    return [tensor.contiguous() for tensor in tensors]


class Tickets(torch.autograd.Function):
    """One empty stand-in for each use of ``N x K x H x W x C`` terms, to collect their gradient.

    A use's share of it is the outer product of its gains and its own gradient. Writing each out
    would take most of a step's memory traffic, so a use hands back only those two factors, side
    by side, as its ticket's gradient. One matrix product then sums all the uses.
    """

    @staticmethod
    def forward(ctx: Any, terms: Tensor, uses: int) -> Tensor:
        ctx.shape = terms.shape
        return terms.new_zeros(()).expand(uses, len(terms), terms.shape[1] + terms[0, 0].numel())

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, factors: Tensor) -> tuple[Tensor, None]:
        gains, grads = factors.transpose(0, 1).tensor_split([ctx.shape[1]], 2)
        return (gains.mT @ grads).view(ctx.shape), None


class FusedMix(torch.autograd.Function):
    """``networks.mixing``'s sums for float32, with channels in a multiple of ``LANES``.

    Autograd follows only tensors that are passed one by one; ``passes.ForwardArrays`` gives their
    shapes. ``bias`` has one row to sum the filters, or one for each to keep them apart.
    """

    @staticmethod
    def forward(
        ctx: Any, windows: tuple[Window, ...], residual: bool, x: Tensor, matrices: Tensor,
        weights: Tensor, bias: Tensor, terms: Tensor, gains: Tensor, ticket: Tensor | None,
    ) -> Tensor:  # fmt: skip
        given = _contiguous(x, matrices, weights, bias, terms, gains)
        out = kernels_for(x.device).forward(windows, residual, *given)
        ctx.windows = windows
        ctx.save_for_backward(x, matrices, weights, terms, gains, out if residual else None)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        x, matrices, weights, terms, gains, out = ctx.saved_tensors
        grad = outer.contiguous() if out is None else (out - x[:, None]).sign_().mul_(outer)
        given = _contiguous(grad, x, matrices.mT, weights, terms)
        dx, dmatrices, dweights, dgains = kernels_for(x.device).backward(ctx.windows, *given)
        if out is not None:
            dx += outer[:, 0]
        factors = None if dgains is None else torch.cat([gains, grad.flatten(1)], 1)
        dbias = grad.flatten(2, 3).sum(2)
        return None, None, dx, dmatrices, dweights, dbias, None, dgains, factors
