import sys

import pytest
import torch
from helpers import run
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from foanet_plugin.benchmark.literal import LiteralFOANet
from foanet_plugin.config import load_config
from foanet_plugin.losses import Objective
from foanet_plugin.networks import FOANet, SeparableConv, mixing
from foanet_plugin.networks.operations import PAPER_OPERATIONS, can_fuse
from foanet_plugin.registry import MODELS


@MODELS.register_module(force=True)
class FullConv(nn.Conv2d):
    def __init__(self, channels):
        super().__init__(channels, channels, 3, padding=1)


@MODELS.register_module(force=True)
class ActivatedSeparable(SeparableConv):
    def forward(self, x):
        return super().forward(x).tanh()


def assert_matches_literal(network, image, tolerance=2e-4):
    found = []
    for model in (network, LiteralFOANet(network)):
        images, attention = model.trace(image.requires_grad_())
        loss = sum((n + 1) * stage.square().sum() for n, stage in enumerate(images))
        found.append(
            [*images, attention, *torch.autograd.grad(loss, [image, *network.parameters()])]
        )
    for ours, expected in zip(*found, strict=True):
        assert (ours - expected).abs().max() <= tolerance * expected.abs().max() + 1e-6
    with torch.no_grad():
        torch.testing.assert_close(network(image), found[1][network.stages - 1])


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 1, 9), (3, 7, 2), (2, 27, 53)])
@pytest.mark.parametrize("threads", [1, 2])
def test_the_papers_model_matches_the_literal_one(shape, threads):
    torch.set_num_threads(threads)
    assert_matches_literal(FOANet(), torch.rand(shape[0], 3, *shape[1:]), tolerance=1e-3)


@given(st.integers(1, 60), st.integers(1, 110), st.sampled_from([3, 16, 20]), st.integers(1, 3))
def test_any_size_and_width_matches(height, width, channels, stages):
    torch.manual_seed(0)
    network = FOANet(channels, stages, dict(type="FEB", blocks=0))
    assert_matches_literal(network, torch.rand(2, 3, height, width), tolerance=2e-3)


def test_pytorchs_operators_which_gpus_and_exports_use_match():
    assert_matches_literal(FOANet(8, 3).double(), torch.rand(2, 3, 9, 14).double(), 1e-10)


def test_ties_in_the_maximum_are_broken_as_pytorch_breaks_them():
    window = MODELS.build(dict(type="MaxPool", channels=16, kernel_size=5)).window
    x = torch.randint(-2, 1, (1, 30, 55, 16)).float().requires_grad_()
    bank = mixing.Bank((window,), torch.ones(25, 16), torch.eye(16)[None])
    out = mixing.mix(x, bank, torch.ones(1, 1), torch.zeros(1, 16))
    expected = nn.functional.max_pool2d(x.permute(0, 3, 1, 2), 5, 1, 2)
    assert torch.equal(*(torch.autograd.grad(y.sum(), x)[0] for y in (out, expected)))


@pytest.mark.parametrize("kept", [PAPER_OPERATIONS, {}])
def test_users_operations_work_beside_the_fused_ones(kept):
    own = dict(full=dict(type="FullConv"), tanh=dict(type="ActivatedSeparable", kernel_size=3))
    network = FOANet(16, 2, block=dict(type="FOA", operations=own | kept))
    assert not can_fuse(network.block.operations["tanh"])
    assert_matches_literal(network, torch.rand(2, 3, 11, 13))


def test_the_first_launch_keeps_pytorchs_thread_count():
    code = (
        "import torch; from foanet_plugin.networks import FOANet; torch.set_num_threads(1)\n"
        "for _ in range(30): FOANet(16, 2)(torch.rand(4, 3, 8, 8)).sum().backward()\n"
        "print(torch.get_num_threads())"
    )
    assert run(sys.executable, "-c", code, OMP_NUM_THREADS=2).stdout.strip() == "1"


def test_kernels_that_were_compiled_in_different_processes_work_together(tmp_path):
    forward = "import torch, foanet_plugin.networks as n; n.FOANet(16, 1)(torch.rand(1, 3, 2, 2))"
    both = (
        "import torch; from foanet_plugin.benchmark import Bench, forward\n"
        "forward.check_agreement(Bench(torch.device('cpu'), 1, 1, {}))"
    )
    for code in (forward, both):
        assert run(sys.executable, "-c", code, NUMBA_CACHE_DIR=tmp_path).returncode == 0


def test_the_training_step_is_one_graph_for_torch_compile():
    network, (degraded, clean) = FOANet(8, 2, dict(type="FEB", blocks=1)), torch.rand(2, 1, 3, 8, 8)
    objective, found = Objective(load_config("foanet_its")["model"]["losses"]), []
    for step in (torch.compile(objective, fullgraph=True, backend="aot_eager"), objective):
        loss = sum(step(network, degraded, clean).values())
        found.append([loss, *torch.autograd.grad(loss, list(network.parameters()))])
    assert all(value.any() for value in found[1])
    torch.testing.assert_close(*found, rtol=1e-3, atol=1e-6)


def test_gradients_are_right_for_an_early_stage_and_on_a_second_backward_pass():
    network, image, found = FOANet(16, 3), torch.rand(2, 3, 9, 11), []
    for model in (network, LiteralFOANet(network)):
        stages = model.trace(image).images
        torch.autograd.grad(stages[2].sum(), network.block.merge.bias, retain_graph=True)
        found.append(torch.autograd.grad(stages[1].square().sum(), list(network.parameters())))
    torch.testing.assert_close(*found, rtol=1e-3, atol=1e-4)


def test_windows_of_other_sizes_and_dilations_match():
    shapes = (9, 1), (3, 3), (5, 3), (1, 2)
    operations = {
        f"{k}_{d}": dict(type="SeparableConv", kernel_size=k, dilation=d) for k, d in shapes
    }
    network = FOANet(16, 2, block=dict(type="FOA", operations=operations))
    assert_matches_literal(network, torch.rand(1, 3, 30, 51))
