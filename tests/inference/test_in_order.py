from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from clips import SMOOTH, ffmpeg, pixels
from helpers import hazed, photo, save
from nets import as_batch, as_image
from torch import nn

from foanet_plugin import Restorer
from foanet_plugin.config import load_config
from foanet_plugin.errors import FoanetError
from foanet_plugin.inference import Steadier
from foanet_plugin.media.images import read_picture
from foanet_plugin.registry import MODELS
from foanet_plugin.weights import Weights, write_weights

IMAGE = hazed(photo())


class Gain(nn.Module):
    def __init__(self, gain):
        super().__init__()
        self.gain = gain

    def forward(self, image):
        assert not self.training
        return image * self.gain


def lowlight():
    config = load_config("foanet_lowlight")["model"]["network"]
    config["networks"]["detail"].update(channels=[16, 16], blocks=[0, 0], stages=[1])
    network = MODELS.build(config).eval()
    write_weights(Path("lowlight.safetensors"), Weights("", network.state_dict(), config))
    return network


def test_results_are_clipped_between_networks_but_not_rounded():
    assert np.array_equal(Restorer([Gain(1 / 64), Gain(64)])(IMAGE), IMAGE)
    assert np.array_equal(Restorer([Gain(5 / 3), Gain(3 / 5)])(IMAGE), IMAGE.clip(max=153))


def test_the_strength_scales_the_whole_change_and_networks_keep_their_mode():
    networks, batch = [Gain(0.5), Gain(0.5).eval()], torch.rand(2, 3, 4, 5)
    restorer = Restorer(networks)
    torch.testing.assert_close(restorer(batch, strength=0.5), batch * 0.625)
    torch.testing.assert_close(restorer.trace(batch).images, [batch / 2, batch / 4])
    assert [network.training for network in networks] == [True, False]


def test_each_network_has_its_own_steadier():
    first, second, both = Restorer("general"), Restorer("indoor"), Restorer(["general", "indoor"])
    a, b, shared = (Steadier(rate=0.3, reuse=0) for _ in range(3))
    rng = np.random.default_rng(0)
    for _ in range(3):
        frame = np.float32(IMAGE / 255 + rng.normal(0, 0.01, IMAGE.shape))
        expected = second(first(frame, steadier=a), steadier=b)
        np.testing.assert_allclose(both(frame, steadier=shared), expected, atol=1e-6)
    assert np.abs(both(frame) - expected).max() > 1e-4


def test_tiles_share_the_whole_pictures_exposure():
    network = lowlight()
    image = np.float32(photo(0, 301, 215) / 255 * np.linspace(0.02, 0.4, 301)[:, None])
    tiled = Restorer("lowlight.safetensors", memory=1)
    np.testing.assert_allclose(tiled(image), as_image(network(as_batch(image))), atol=1e-4)
    assert tiled.task == "lowlight"


def test_the_command_applies_weights_in_order(foanet):
    lowlight()
    names = ["lowlight.safetensors", "general"]
    forwards, backwards = (["--weights", a, "--weights", b] for a, b in (names, names[::-1]))
    save("in/dark.png", IMAGE // 4)
    ffmpeg(f"{SMOOTH} -frames:v 3 -vf lutrgb=val/4:val/4:val/4 -pix_fmt yuv420p in/dark.mp4")
    foanet("restore", "in", "-o", "out", *forwards)
    assert np.array_equal(read_picture(Path("out/dark.png")).pixels, Restorer(names)(IMAGE // 4))
    before, after = pixels("in/dark.mp4"), pixels("out/dark.mp4")
    assert before.shape == after.shape and after.mean() > 1.5 * before.mean()
    assert "Kept 2" in foanet("restore", "in", "-o", "out", *forwards).text
    assert "other weights" in foanet("restore", "in", "-o", "out", *backwards, fails=True).text


def test_a_cascade_exports_and_then_runs_whole(foanet):
    network = lowlight()
    foanet("export", "lowlight.safetensors", "-o", "model.onnx")
    session = onnxruntime.InferenceSession("model.onnx", providers=["CPUExecutionProvider"])
    for size in ((1, 1), (16, 8), (150, 203)):
        batch = torch.rand(1, 3, *size) * torch.linspace(0.1, 0.3, size[1])
        expected = Restorer(network)(batch)
        result = session.run(None, dict(image=batch.numpy()))[0]
        np.testing.assert_allclose(result, expected, atol=2e-4)
    np.testing.assert_allclose(Restorer("model.onnx", memory=1)(batch), expected, atol=2e-4)


def test_no_weights_is_an_error():
    with pytest.raises(FoanetError, match="empty"):
        Restorer([])
