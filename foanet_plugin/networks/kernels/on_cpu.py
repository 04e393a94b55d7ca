"""The fused stage and its gradients for a CPU: hands tensors to the Numba kernels."""

from typing import Any

import torch
from torch import Tensor

from foanet_plugin.networks.filters import Window
from foanet_plugin.networks.kernels import passes
from foanet_plugin.networks.kernels.threads import launch, thread_count
from foanet_plugin.networks.kernels.workspace import workspace_for


def _arrays(*tensors: Tensor) -> tuple[Any, ...]:
    return tuple(tensor.detach().numpy() for tensor in tensors)


def forward(
    windows: tuple[Window, ...], residual: bool, x: Tensor, matrices: Tensor, weights: Tensor,
    bias: Tensor, terms: Tensor, gains: Tensor,
) -> Tensor:  # fmt: skip
    """See ``passes.forward``."""
    out, parts = x.new_empty(*bias.shape[:2], *x.shape[1:]), thread_count()
    arrays = passes.ForwardArrays(*_arrays(out, x, matrices, weights, bias, terms, gains))
    launch(passes.forward, parts, arrays, workspace_for(windows, x.shape[-1], parts), residual)
    return out


def backward(
    windows: tuple[Window, ...], grad: Tensor, x: Tensor, transposed: Tensor, weights: Tensor,
    terms: Tensor,
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:  # fmt: skip
    """The gradients of ``x``, the matrices, the weights and the gains."""
    dx, parts = x.new_empty(x.shape), thread_count()
    dmatrices = x.new_zeros(parts, *transposed.shape)
    dweights = x.new_zeros(parts, *weights.shape)
    arrays = passes.BackwardArrays(*_arrays(dx, dmatrices, dweights, grad, x, transposed, weights))
    launch(passes.backward, parts, arrays, workspace_for(windows, x.shape[-1], parts))
    dgains = None
    if terms.numel():
        each = zip(terms.flatten(2), grad.flatten(1), strict=True)
        dgains = torch.stack([images @ vector for images, vector in each])
    return dx, dmatrices.sum(0), dweights.sum(0), dgains
