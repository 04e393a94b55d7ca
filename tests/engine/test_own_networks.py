"""Training networks that know nothing of this package."""

import json
from pathlib import Path

import pytest
import torch
from helpers import checkpoint, same_weights
from torch import nn
from torch.nn.functional import avg_pool2d, interpolate, l1_loss

from foanet_plugin.engine import RestorationModel, SafeOptimWrapper
from foanet_plugin.losses import Objective
from foanet_plugin.registry import MODELS

L1 = dict(l1=dict(type="L1Loss"))


@MODELS.register_module(force=True)
class SmallUNet(nn.Module):
    def __init__(self, stated=False, scales=False, poison=0):
        super().__init__()
        if stated:
            self.size_multiple = 8
        self.scales, self.poison, self.calls = scales, poison, 0
        self.down = nn.Sequential(nn.Conv2d(3, 4, 8, 8), nn.BatchNorm2d(4), nn.Dropout(0.1))
        self.small, self.up = nn.Conv2d(4, 3, 1), nn.ConvTranspose2d(4, 3, 8, 8)

    def forward(self, x):
        self.calls += 1
        features = self.down(x * torch.nan if self.calls == self.poison else x)
        result = x + 0.1 * self.up(features)
        return (self.small(features), result, features) if self.scales else result


def unet(**settings):
    return f"model.network={dict(type='SmallUNet', **settings)}"


def test_several_scales_with_batch_norm_train_validate_test_and_resume(foanet, training):
    options = unet(scales=True), "default_hooks.checkpoint.interval=2"
    assert "Validation at step 4" in foanet(*training("whole", 4, *options)).text
    foanet(*training("run", 4, *options, flags=["--resume", "whole/iter_2.pth"]))
    assert same_weights("whole/iter_4.pth", "run/iter_4.pth")
    before, after = (checkpoint(f"whole/iter_{step}.pth")["state_dict"] for step in (2, 4))
    assert after["network.down.1.num_batches_tracked"] == 4  # Neither trial nor validation counts.
    assert not torch.equal(before["network.small.weight"], after["network.small.weight"])
    foanet("test", "foanet_its", "run/best.safetensors", "--out", "m.json")
    scores = json.loads(Path("m.json").read_text())
    assert scores["psnr"] == pytest.approx(scores["input_psnr"], abs=3)


def test_each_scale_is_held_to_the_clean_image_at_its_size():
    degraded, clean = torch.rand(2, 1, 3, 8, 8)
    half = interpolate(degraded, scale_factor=0.5)
    expected = l1_loss(degraded, clean) + l1_loss(half, avg_pool2d(clean, 2))
    for outputs in ([half, degraded], (degraded, half)):
        found = Objective(L1)(lambda _, outputs=outputs: outputs, degraded, clean)
        assert float(found["loss_l1"]) == pytest.approx(float(expected))


def test_a_skipped_step_leaves_batch_norms_statistics_alone(foanet, training):
    options = unet(stated=True, poison=3), "default_hooks.checkpoint.interval=2"
    assert "Skipped step 3" in foanet(*training("run", 3, *options)).text
    assert same_weights("run/iter_2.pth", "run/iter_3.pth")


@pytest.mark.parametrize("stated", [False, True])
def test_a_crop_that_the_network_cannot_take_is_found_with_its_remedy(foanet, training, stated):
    words = training("run", 100, unet(stated=stated), "train_dataloader.dataset.crop=20")
    text = foanet(*words, fails=True).text
    assert "cannot train on 20x20" in text and "train_dataloader.dataset.crop=24" in text
    assert "Training on" not in text


@MODELS.register_module(force=True)
class Misfit(nn.Conv2d):
    def __init__(self, channels=3, scores=True):
        super().__init__(3, channels, 1)
        self.scores = scores

    def forward(self, x):
        assert self.training or self.scores, "only for training"
        return super().forward(x)


@pytest.mark.parametrize(
    ("setting", "message"),
    [("channels=1", "into [[1, 1, 24, 24]]"), ("scores=False", "cannot restore")],
)
def test_a_misfit_is_found_before_step_one(foanet, training, setting, message):
    words = training("run", 100, f"model.network=dict(type=Misfit, {setting})")
    text = foanet(*words, fails=True).text
    assert message in text and "Training on" not in text


def test_compiled_accumulation_keeps_gradients_out_of_the_graphs_memory(monkeypatch):
    """Like a CUDA graph, the stand-in writes every gradient to the same place."""
    pool = torch.zeros(3)

    class Replay(torch.autograd.Function):
        @staticmethod
        def forward(context, bias, value):
            context.value = value
            return bias.sum()

        @staticmethod
        def backward(context, _):
            return pool.fill_(context.value).view(3), None

    def graph(network, degraded, clean):
        return dict(loss=Replay.apply(network.bias, float(degraded.mean())))

    monkeypatch.setattr(torch, "compile", lambda *_, **__: graph)
    model = RestorationModel(dict(type="Misfit"), L1)
    model.compile_training()
    start = model.network.bias.detach().clone()
    wrapper = SafeOptimWrapper(
        optimizer=torch.optim.SGD(model.parameters(), 1), accumulative_counts=2
    )
    for value in (1.0, 2.0, 4.0, 8.0):
        batch = torch.full((1, 3, 2, 2), value)
        model.train_step(dict(degraded=batch, clean=batch), wrapper)
    torch.testing.assert_close(model.network.bias, start - 15)


def test_accumulating_reads_nothing_back_from_the_device(foanet, training, monkeypatch):
    reads, step = [], RestorationModel.train_step

    def counting(self, *args, **options):
        reads.append(0)
        return step(self, *args, **options)

    def counted(method):
        def call(tensor):
            reads[-1:] = [count + 1 for count in reads[-1:]]
            return method(tensor)

        return call

    monkeypatch.setattr(RestorationModel, "train_step", counting)
    for name in ("item", "tolist", "__bool__", "__float__", "__int__"):
        monkeypatch.setattr(torch.Tensor, name, counted(getattr(torch.Tensor, name)))
    options = "model.network=dict(type=Misfit)", "optim_wrapper.accumulative_counts=3"
    foanet(*training("run", 6, *options))
    assert [count > 0 for count in reads] == [False, False, True] * 2
