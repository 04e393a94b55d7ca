"""Others' weights through the real spandrel, which needs an environment with torchvision."""

from pathlib import Path

import numpy as np
import pytest
import spandrel
import torch
from helpers import hazed, photo, save
from nets import as_batch, as_image
from spandrel.architectures import Compact, DnCNN, MixDehazeNet, NAFNet

from foanet_plugin import Restorer
from foanet_plugin.errors import WeightsError
from foanet_plugin.media.images import read_picture

PICTURE = hazed(photo(0, 53, 45))
IMAGE = PICTURE.astype(np.float32) / 255


@pytest.fixture
def nafnet():
    network = NAFNet.NAFNet(width=8, enc_blk_nums=[1, 1], dec_blk_nums=[1, 1])
    torch.save(dict(params=network.state_dict()), "nafnet.pth")
    return spandrel.ModelLoader().load_from_file("nafnet.pth").eval()


def test_released_weights_restore_as_in_spandrel(foanet, nafnet):
    foanet("restore", save("in.png", PICTURE), "-o", "out.png", "--weights", "nafnet.pth")
    expected = as_image(nafnet(as_batch(IMAGE))) * 255
    np.testing.assert_allclose(read_picture(Path("out.png")).pixels, expected, atol=0.51)


def test_released_weights_are_tested_under_any_recipe(foanet, nafnet, reside):
    assert "restored" in foanet("test", "foanet_its", "nafnet.pth").text


def test_a_grey_network_restores_each_channel():
    network = DnCNN.DnCNN(in_nc=1, out_nc=1, nc=4, nb=17).eval()
    torch.save(network.state_dict(), "grey.pth")
    expected = network(as_batch(IMAGE).transpose(0, 1)).transpose(0, 1)
    np.testing.assert_allclose(Restorer("grey.pth")(IMAGE), as_image(expected), atol=1e-5)


def test_mixdehazenet_gets_the_range_that_it_learnt_on():
    state = MixDehazeNet.MixDehazeNet(depths=[1] * 5).state_dict()
    for name in state:  # With no last layer, it returns its input.
        state[name] *= not name.startswith("patch_unembed")
    torch.save(dict(state_dict={f"module.{k}": v for k, v in state.items()}), "mix.pth")
    np.testing.assert_allclose(Restorer("mix.pth")(IMAGE), IMAGE, atol=1e-6)


def test_weights_that_enlarge_or_are_unknown_are_refused():
    torch.save(Compact.Compact(num_feat=4, num_conv=1, upscale=2).state_dict(), "x2.pth")
    with pytest.raises(WeightsError, match=r"x2.pth .* enlarges 2 times"):
        Restorer("x2.pth")
    torch.save(torch.nn.Conv2d(3, 3, 1).state_dict(), "own.pth")
    with pytest.raises(WeightsError, match=r"(?s)--config.*not a network that spandrel knows"):
        Restorer("own.pth")
