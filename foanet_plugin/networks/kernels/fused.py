"""Joins the fused stage to autograd."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from foanet_plugin.networks.filters import Window
from foanet_plugin.networks.kernels import passes
from foanet_plugin.networks.kernels.threads import launch, thread_count
from foanet_plugin.networks.kernels.workspace import workspace_for


def _arrays(*tensors: Tensor) -> tuple[Any, ...]:
    return tuple(tensor.detach().contiguous().numpy() for tensor in tensors)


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
    """``networks.mixing``'s sums for float32 on the CPU, with channels in a multiple of ``LANES``.

    Autograd follows only tensors that are passed one by one; ``passes.ForwardArrays`` gives their
    shapes. ``bias`` has one row to sum the filters, or one for each to keep them apart.
    """

    @staticmethod
    def forward(
        ctx: Any, windows: tuple[Window, ...], residual: bool, x: Tensor, matrices: Tensor,
        weights: Tensor, bias: Tensor, terms: Tensor, gains: Tensor, ticket: Tensor | None,
    ) -> Tensor:  # fmt: skip
        out, parts = x.new_empty(*bias.shape[:2], *x.shape[1:]), thread_count()
        arrays = passes.ForwardArrays(*_arrays(out, x, matrices, weights, bias, terms, gains))
        workspace = workspace_for(windows, x.shape[-1], parts)
        launch(passes.forward, parts, arrays, workspace, residual)
        ctx.windows = windows
        ctx.save_for_backward(x, matrices, weights, terms, gains, out if residual else None)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        x, matrices, weights, terms, gains, out = ctx.saved_tensors
        grad = outer.contiguous() if out is None else (out - x[:, None]).sign_().mul_(outer)
        dx, parts = x.new_empty(x.shape), thread_count()
        dmatrices = x.new_zeros(parts, *matrices.shape)
        dweights = x.new_zeros(parts, *weights.shape)
        arrays = passes.BackwardArrays(
            *_arrays(dx, dmatrices, dweights, grad, x, matrices.mT, weights)
        )
        workspace = workspace_for(ctx.windows, x.shape[-1], parts)
        launch(passes.backward, parts, arrays, workspace)
        if out is not None:
            dx += outer[:, 0]
        dgains = factors = None
        if gains.numel():
            each = zip(terms.flatten(2), grad.flatten(1), strict=True)
            dgains = torch.stack([images @ vector for images, vector in each])
            factors = torch.cat([gains, grad.flatten(1)], 1)
        dbias = grad.flatten(2, 3).sum(2)
        return None, None, dx, dmatrices.sum(0), dweights.sum(0), dbias, None, dgains, factors
