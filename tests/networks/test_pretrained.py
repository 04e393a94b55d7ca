import os

import pytest
import torch
from skimage import data
from torch.nn.functional import hardswish, interpolate

from foanet_plugin.errors import ConfigError
from foanet_plugin.networks import MobileNetFeatures
from foanet_plugin.networks.pretrained import HUB_NAME
from foanet_plugin.registry import MODELS


@pytest.mark.skipif("FOANET_TEST_DATA" not in os.environ, reason="downloads from the hub")
def test_the_features_serve_the_original_classifier():
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    encoder, timm = MobileNetFeatures(), load_file(hf_hub_download(HUB_NAME, "model.safetensors"))
    encoder.init_weights()
    image = torch.from_numpy(data.coffee()[:, 100:500]).permute(2, 0, 1)[None] / 255
    x = 4 * encoder(interpolate(image, 224, mode="area"))[-1]
    norm = [
        timm[f"blocks.5.0.bn1.{key}"] for key in ("running_mean", "running_var", "weight", "bias")
    ]
    x = torch.nn.functional.batch_norm(torch.conv2d(x, timm["blocks.5.0.conv.weight"]), *norm)
    x = hardswish(x).mean((2, 3), keepdim=True)
    x = hardswish(torch.conv2d(x, timm["conv_head.weight"], timm["conv_head.bias"])).flatten()
    assert (timm["classifier.weight"] @ x + timm["classifier.bias"]).argmax() == 967  # Espresso.


def test_an_encoder_stays_frozen_and_must_fit_the_levels():
    cfg = dict(type="RealTimeFOANet", encoder=dict(type="MobileNetFeatures"))
    network = MODELS.build(dict(cfg, cell=4))
    network(torch.rand(1, 3, 9, 9)).sum().backward()
    assert all(
        (p.grad is None) == name.startswith("encoder") for name, p in network.named_parameters()
    )
    with pytest.raises(ConfigError, match="levels with cells"):
        MODELS.build(cfg)
