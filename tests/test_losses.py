from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import checkpoint
from safetensors.torch import save_file
from skimage.metrics import structural_similarity
from torch import nn

from foanet_plugin.errors import WeightsError
from foanet_plugin.losses import Objective
from foanet_plugin.registry import MODELS


@pytest.fixture
def vgg():
    """A narrow VGG-16 in torchvision's layout, saved in the folder `vgg`."""
    layers, given = nn.Sequential(), 3
    for count in (2, 2, 3, 3, 3):
        for _ in range(count):
            layers.extend([nn.Conv2d(given, 4, 3, padding=1), nn.ReLU()])
            nn.init.kaiming_normal_(layers[-2].weight)
            given = 4
        layers.append(nn.MaxPool2d(2))
    Path("vgg").mkdir()
    save_file({f"features.{k}": v for k, v in layers.state_dict().items()}, "vgg/model.safetensors")
    return layers


def test_the_plain_losses_match_numpy_and_scikit_image():
    tensors = torch.rand(2, 1, 3, 20, 31).double()
    a, b = tensors[:, 0].numpy()
    spectrum = np.fft.fft2(a) - np.fft.fft2(b)
    gaussian = dict(gaussian_weights=True, use_sample_covariance=False)
    for name, expected in dict(
        MSELoss=np.mean((a - b) ** 2),
        CharbonnierLoss=np.hypot(a - b, 1e-3).mean(),
        SSIMLoss=1 - structural_similarity(a, b, data_range=1, channel_axis=0, **gaussian),
        FFTLoss=np.abs([spectrum.real, spectrum.imag]).mean(),
    ).items():
        loss = MODELS.build(dict(type=name, weight=2))
        assert loss(*tensors).item() == pytest.approx(2 * expected), name
        with torch.autocast("cpu", torch.bfloat16):
            assert loss(*tensors.bfloat16()).item() == pytest.approx(2 * expected, rel=0.02), name


@torch.no_grad()
def test_the_feature_losses_match_slices_of_the_backbone(vgg):
    degraded, clean = torch.rand(2, 2, 3, 32, 40)
    network, settings = nn.Conv2d(3, 3, 1), dict(backbone="vgg", normalise=False, weight=1)
    losses = dict(
        p=dict(type="PerceptualLoss", **settings), c=dict(type="ContrastiveLoss", **settings)
    )
    found = Objective(losses)(network, degraded, clean)

    def distance(other, end):
        return (vgg[:end](network(degraded)) - vgg[:end](other)).abs().mean().item()

    assert found["loss_p"] == pytest.approx(np.mean([distance(clean, n) for n in (4, 9, 16)]), 1e-5)
    shares = {2: 1 / 32, 7: 1 / 16, 12: 1 / 8, 19: 1 / 4, 26: 1}
    expected = sum(
        w * distance(clean, n) / (distance(degraded, n) + 1e-7) for n, w in shares.items()
    )
    assert found["loss_c"] == pytest.approx(expected, 1e-5)


def test_a_backbone_stays_out_of_checkpoints(foanet, training, vgg):
    names = "PerceptualLoss", "ContrastiveLoss"
    options = [f"model.losses.{name}=dict(type={name},backbone=vgg)" for name in names]
    foanet(*training("run", 2, *options))
    assert all(key.startswith("network.") for key in checkpoint("run/iter_2.pth")["state_dict"])


def test_a_folder_without_a_backbone_is_named():
    Path("empty").mkdir()
    with pytest.raises(WeightsError, match="empty"):
        MODELS.build(dict(type="PerceptualLoss", backbone="empty"))
