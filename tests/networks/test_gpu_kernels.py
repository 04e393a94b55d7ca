"""Triton's kernels against PyTorch's operators. With no GPU, Triton's interpreter runs them."""

import sys

import pytest
import torch

from foanet_plugin.networks import kernels, mixing
from foanet_plugin.networks.filters import Window
from foanet_plugin.networks.kernels import fused

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WINDOWS = Window(1), Window(3, 2), Window(3, maximum=True)


@pytest.fixture
def _in_triton(monkeypatch):
    pytest.importorskip("triton", "3.7" if DEVICE == "cpu" else None)  # For NumPy 2.4.
    from foanet_plugin.networks.kernels import on_gpu

    monkeypatch.setattr(fused, "kernels_for", lambda _: on_gpu)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


def two_stages(x, taps, matrices, gains, bias):
    bank = mixing.Bank(WINDOWS, taps, matrices)
    state = mixing.mix(x, bank, gains, bias, mixing.precompute(x, bank, 1)[0], residual=True)
    return mixing.mix(state, bank, gains, bias)


@pytest.mark.usefixtures("_in_triton")
@pytest.mark.parametrize("shape", [(2, 9, 17, 32), (1, 2, 3, 40), (1, 1, 2, 160)])
def test_results_and_gradients_match_with_ties_in_the_maximum(shape):
    count, channels, found = shape[0], shape[3], []
    sizes = (19, channels), (3, channels, channels), (count, 3), (count, channels)
    given = [torch.randint(-3, 2, shape), *(torch.randn(size) / 4 for size in sizes)]
    for dtype in (torch.float32, torch.float64):
        inputs = [tensor.to(DEVICE, dtype).requires_grad_() for tensor in given]
        out = two_stages(*inputs)
        found.append([out, *torch.autograd.grad(out.square().sum(), inputs)])
    for ours, expected in zip(*found, strict=True):
        assert (ours - expected).abs().max() < 1e-4 * expected.abs().max()


def test_a_gpu_that_triton_cannot_serve_is_left_to_pytorch(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "foanet_plugin.networks.kernels.on_gpu", None)
    monkeypatch.setattr(kernels.log, "handlers", [caplog.handler])
    assert kernels.kernels_for.__wrapped__(torch.device("cuda")) is None
    assert "Triton cannot run here" in caplog.text
