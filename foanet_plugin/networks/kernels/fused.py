"""Joins the fused stage to autograd."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from foanet_plugin.networks.filters import Window
from foanet_plugin.networks.kernels import stage
from foanet_plugin.networks.kernels.simd import LANES
from foanet_plugin.networks.kernels.threads import launch, thread_count
from foanet_plugin.networks.kernels.tiles import TILE_HEIGHT, TILE_WIDTH


@lru_cache(maxsize=64)
def _workspace(windows: tuple[Window, ...], channels: int, parts: int) -> tuple[Any, ...]:
    """The kernels' tables and scratch planes. Launches take turns, so they can share them."""
    margin = max(window.reach * (2 if window.maximum else 1) for window in windows)
    rows, columns = TILE_HEIGHT + 2 * margin, TILE_WIDTH + 2 * margin
    pitch = (columns * channels) | LANES  # An odd number of cache lines spreads rows over sets.
    filters: list[tuple[int, ...]] = []
    taps: list[int] = []
    for window in windows:
        filters.append((len(taps), window.size**2, window.reach, window.maximum))
        steps = range(-window.reach, window.reach + 1, window.dilation)
        taps += [y * pitch + x * channels for y in steps for x in steps]
    return (
        np.array(filters, np.int64),
        np.outer([1, -1], taps).astype(np.int64),
        np.outer([1, channels], range(max(channels, len(taps)))).astype(np.int64),
        torch.zeros(parts, stage.PLANES, rows * pitch, dtype=torch.float32).numpy(),
        np.zeros((parts, 2, rows * columns), np.int64),
        margin,
        pitch,
        margin * (pitch + channels),
    )


def _run(kernel: Any, windows: tuple[Window, ...], parts: int, *tensors: Tensor) -> None:
    arrays = [tensor.detach().contiguous().numpy() for tensor in tensors]
    launch(kernel, parts, *arrays, *_workspace(windows, tensors[0].shape[-1], parts))


class FusedMix(torch.autograd.Function):
    """``networks.mixing.mix`` for float32 on the CPU, with channels in a multiple of ``LANES``."""

    @staticmethod
    def forward(
        ctx: Any, windows: tuple[Window, ...], x: Tensor, matrices: Tensor, weights: Tensor,
        bias: Tensor, terms: Tensor, gains: Tensor,
    ) -> Tensor:  # fmt: skip
        out = x.new_empty(*bias.shape[:2], *x.shape[1:])
        _run(stage.forward, windows, thread_count(), out, x, matrices, weights, bias, terms, gains)
        ctx.windows = windows
        ctx.save_for_backward(x, matrices, weights, terms, gains)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, matrices, weights, terms, gains = ctx.saved_tensors
        grad, parts = grad.contiguous(), thread_count()
        dx = x.new_empty(x.shape)
        dmatrices = x.new_zeros(parts, *matrices.shape)
        dweights = x.new_zeros(parts, *weights.shape)
        inputs = grad, x, matrices.mT, weights
        _run(stage.backward, ctx.windows, parts, dx, dmatrices, dweights, *inputs)
        dterms = dgains = None
        if ctx.needs_input_grad[5]:
            dterms = gains[:, :, None, None, None] * grad
        if ctx.needs_input_grad[6]:
            dgains = torch.stack(
                [t.flatten(1) @ g.flatten() for t, g in zip(terms, grad, strict=True)]
            )
        dbias = grad.flatten(2, 3).sum(2)
        return None, dx, dmatrices.sum(0), dweights.sum(0), dbias, dterms, dgains
