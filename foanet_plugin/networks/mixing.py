"""The heavy step of a stage: filter every channel in several ways, and mix the results."""

import torch
from torch import Tensor
from torch.nn import functional

from foanet_plugin.networks.filters import Window


def uses_kernels(x: Tensor) -> bool:
    """Whether the CPU kernels serve this tensor. Other devices and exports use PyTorch's."""
    captured = torch.compiler.is_compiling() or torch.jit.is_tracing()
    return x.device.type == "cpu" and x.dtype != torch.float64 and not captured


def mix(
    x: Tensor,
    windows: tuple[Window, ...],
    taps: Tensor,
    matrices: Tensor,
    bias: Tensor,
    terms: Tensor | None = None,
    gains: Tensor | None = None,
) -> Tensor:
    """``bias + sum_j gains[j] * terms[j] + sum_i filter_i(x) @ matrices[i]``, for each image.

    Args:
        x: ``N x H x W x C``.
        windows: The K filters.
        taps: Their weights, one under another: ``T x C``.
        matrices: ``N x K x C x C``, input channel first.
        bias: ``N x 1 x C``; or ``N x K x C`` to keep the filters' results apart.
        terms: ``N x J x H x W x C``, from an earlier call.
        gains: ``N x J``.

    Returns:
        ``N x 1 x H x W x C``, or ``N x K x H x W x C`` when kept apart.
    """
    if uses_kernels(x):
        if terms is None or gains is None:
            terms, gains = x.new_empty(len(x), 0, *x.shape[1:]), x.new_empty(len(x), 0)
        return _fused(x, windows, taps, matrices, bias, terms, gains)

    image = x.permute(0, 3, 1, 2)
    each = zip(windows, taps.split([window.size**2 for window in windows]), strict=True)
    filtered = [window.apply(image, part).permute(0, 2, 3, 1) for window, part in each]
    if bias.shape[1] == 1:
        out = torch.cat(filtered, -1).flatten(1, 2)[:, None] @ matrices.flatten(1, 2)[:, None]
    else:
        out = torch.stack(filtered, 1).flatten(2, 3) @ matrices
    out = (out + bias[:, :, None]).unflatten(2, (x.shape[1], x.shape[2]))
    if terms is not None and gains is not None:
        out = out + (gains[:, None] @ terms.flatten(2)).view_as(out)
    return out


def _fused(
    x: Tensor, windows: tuple[Window, ...], taps: Tensor, matrices: Tensor, bias: Tensor,
    terms: Tensor, gains: Tensor,
) -> Tensor:  # fmt: skip
    from foanet_plugin.networks.kernels.fused import LANES, FusedMix

    channels = x.shape[-1]
    if extra := -channels % LANES:
        x, taps, bias, terms = (functional.pad(t, (0, extra)) for t in (x, taps, bias, terms))
        matrices = functional.pad(matrices, (0, extra, 0, extra))
    out = FusedMix.apply(windows, *(t.float() for t in (x, matrices, taps, bias, terms, gains)))
    return out[..., :channels] if extra else out
