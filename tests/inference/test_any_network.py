import numpy as np
import pytest
import torch
from helpers import hazed, photo
from hypothesis import given
from hypothesis import strategies as st
from nets import UNet, as_batch, as_image
from torch import nn
from torch.nn.functional import pad

from foanet_plugin import Restorer
from foanet_plugin.benchmark.forward import peak_bytes
from foanet_plugin.errors import ConfigError, MediaError
from foanet_plugin.inference import Steadier, blending
from foanet_plugin.inference.exact_tiles import exact_tiles
from foanet_plugin.inference.probing import Fitted
from foanet_plugin.networks import FOANet, RealTimeFOANet, mixing
from foanet_plugin.networks.correction import apply_correction
from foanet_plugin.networks.view import area_resize

IMAGE = hazed(photo(0, 301, 203)).astype(np.float32) / 255


def watched(network):
    """The pixels of each of its passes, as they happen."""
    areas = []
    network.register_forward_pre_hook(lambda _, given: areas.append(given[0][0, 0].numel()))
    return areas


def test_a_silent_network_is_padded_just_as_it_needs():
    network = UNet().eval()
    expected = network(pad(as_batch(IMAGE), (0, 3, 0, 5), "reflect"))[1][..., :203, :301]
    np.testing.assert_allclose(Restorer(network)(IMAGE), as_image(expected), atol=1e-6)
    plain = nn.Conv2d(3, 3, 3, padding=1)
    np.testing.assert_allclose(Restorer(plain)(IMAGE), as_image(plain(as_batch(IMAGE))), atol=1e-6)


@pytest.mark.parametrize("multiple", [2, 3, 28, 32])
def test_the_size_multiple_is_found(multiple):
    network = nn.Sequential(nn.PixelUnshuffle(multiple), nn.PixelShuffle(multiple))
    assert Fitted(network, torch.device("cpu")).multiple == multiple
    assert np.array_equal(Restorer(network)(IMAGE[:5, :1]), IMAGE[:5, :1])


def test_an_image_below_a_networks_least_size_is_padded():
    network = nn.Sequential(nn.ReflectionPad2d(9), nn.AvgPool2d(19, 1))
    assert np.all(Restorer(network)(np.full((2, 3, 3), 77, np.uint8)) == 77)


@pytest.mark.parametrize("stated", [{}, dict(size_multiple=8, reach=UNet.REACH)], ids=len)
def test_above_the_budget_tiles_give_the_whole_result(stated):
    network = UNet(**stated)
    expected, areas = Restorer(network)(IMAGE, 0.7), watched(network)
    found = Restorer(network, memory=1)(IMAGE, 0.7)
    assert max(areas) <= 128 * 128
    np.testing.assert_allclose(found, expected, atol=1e-5 if stated else 0.004)


def test_tiles_that_disagree_fade_into_each_other():
    class Levelling(nn.Module):
        def forward(self, x):
            return x.mean((2, 3), keepdim=True).expand_as(x)

    ramp = np.add.outer(np.linspace(0, 0.5, 300), np.linspace(0, 0.5, 400))
    found = Restorer(Levelling(), memory=1)(ramp)
    assert np.ptp(found) > 0.5
    assert max(np.abs(np.diff(found, axis=axis)).max() for axis in (0, 1)) < 0.012


@given(
    st.tuples(st.integers(1, 400), st.integers(1, 400)),
    st.integers(256, 30_000),
    st.sampled_from([1, 3, 8, 32]),
    st.sampled_from([0, 5, 20]),
)
def test_tiles_cover_every_pixel_once(size, pixels, multiple, reach):
    image = np.random.default_rng(0).random((*size, 3), np.float32)
    covered = np.zeros(size, int)
    for tile in exact_tiles(size, 1 + image.size // pixels, multiple, reach):
        assert np.array_equal(image[tile.seen][tile.within], image[tile.kept])
        covered[tile.kept] += 1
    assert (covered == 1).all()
    for layout in (blending.plan_tiles(size, pixels, multiple), blending.fixed_tiles((50, 33))):

        def restore(tile, layout=layout):
            assert tile.shape[0] <= layout.height and tile.shape[1] <= layout.width
            return tile

        strips = blending.restored_strips(restore, image, layout)
        assert np.array_equal(np.concatenate(list(strips)), image)


def test_a_tiled_video_is_steadied_as_a_whole_one_is():
    network, found = UNet(size_multiple=8, reach=UNet.REACH), []
    for memory in (None, 1):
        restorer, steadier = Restorer(network, memory=memory), Steadier()
        found.append([restorer(IMAGE * gain, steadier=steadier) for gain in (1, 0.99)][1])
    np.testing.assert_allclose(*found, atol=1e-5)


@pytest.mark.parametrize(
    "fail",
    [lambda: torch.empty(2**60, dtype=torch.uint8), lambda: np.empty(2**60, np.uint8)],
    ids=["torch", "numpy"],
)
def test_running_out_of_memory_is_retried_smaller(fail):
    class Greedy(nn.Module):
        most = 3000

        def forward(self, x):
            return fail() if x[0, 0].numel() > self.most else 1 - x

    np.testing.assert_allclose(Restorer(Greedy())(IMAGE), 1 - IMAGE, atol=1e-6)
    Greedy.most, Greedy.size_multiple = 0, 1
    for Greedy.strategy in ("tiled", "whole"):
        with pytest.raises(MediaError, match="Memory ran out on a 301x203"):
            Restorer(Greedy())(IMAGE)


def test_the_estimate_for_a_silent_network_covers_its_peak():
    network, image = UNet(width=16).eval(), torch.rand(1, 3, 192, 192)
    measured = peak_bytes(image.device, torch.no_grad()(lambda: network(image))) / 192**2
    with torch.no_grad():
        assert measured <= Fitted(network, image.device).pixel_bytes <= 3 * measured


@pytest.mark.parametrize("kernels", [True, False])
def test_the_papers_models_estimate_covers_its_peak(monkeypatch, kernels):
    monkeypatch.setattr(torch.jit, "is_tracing", lambda: not kernels)
    network, image = FOANet(stages=2), torch.rand(1, 3, 128, 160)
    assert mixing.uses_kernels(image) == kernels
    network(image[..., :1, :1])  # Its workspace is not for each pixel.
    measured = peak_bytes(image.device, torch.no_grad()(lambda: network(image))) / (128 * 160)
    assert measured <= network.pixel_bytes <= 1.2 * measured


def test_batch_norm_uses_its_statistics_and_training_goes_on_afterwards():
    network = UNet()
    network.down[0].eval()  # A frozen part.
    modes, before = [m.training for m in network.modules()], network.norm.running_mean.clone()
    found = Restorer(network)(IMAGE[:32, :40])
    assert [m.training for m in network.modules()] == modes
    assert torch.equal(network.norm.running_mean, before)
    np.testing.assert_allclose(found, as_image(network.eval()(as_batch(IMAGE[:32, :40]))[1]), 1e-5)


@pytest.mark.parametrize(("base", "settings"), [(RealTimeFOANet, ()), (FOANet, (16, 1))])
def test_a_subclasss_forward_is_honoured(base, settings):
    class Inverting(base):
        def forward(self, image):
            return 1 - image

    restorer = Restorer(Inverting(*settings), memory=1)
    np.testing.assert_allclose(restorer(IMAGE), 1 - IMAGE, atol=1e-6)
    np.testing.assert_allclose(restorer.trace(IMAGE).images[-1], 1 - IMAGE, atol=1e-6)
    assert not restorer.is_light


def test_anyones_network_can_work_by_maps():
    class Brightening(nn.Module):
        task, strategy, thumbnail_side = "lowlight", "maps", 10

        def estimate(self, thumbnail):
            return pad(thumbnail[:, :, :7, :3] / 5, (0, 0, 0, 0, 0, 7))

    restorer, batch = Restorer(Brightening()), as_batch(IMAGE)
    expected = apply_correction(batch, restorer.network.estimate(area_resize(batch, 10)))
    np.testing.assert_allclose(restorer(IMAGE), as_image(expected), atol=1e-5)
    assert restorer.is_light and restorer.task == "lowlight"


def test_a_network_that_works_in_place_spares_the_callers_image():
    class Halving(nn.Module):
        def forward(self, x):
            return x.view(1, -1).mul_(0.5).view_as(x)

    image = IMAGE.copy()
    np.testing.assert_allclose(Restorer(Halving())(image, 0.5), 0.75 * IMAGE, atol=1e-6)
    assert np.array_equal(image, IMAGE)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (nn.Upsample(scale_factor=2), "keeps an RGB image's shape"),
        (nn.Conv2d(3, 1, 1), "keeps an RGB image's shape"),
        (nn.Conv2d(4, 3, 1), "none of the sizes tried .*4 channels"),
        (UNet(size_multiple=5), "UNet fails on a 9x9 image .*size_multiple"),
        (nn.Flatten(), "holds no N x 3 x H x W image"),
        (UNet(strategy="tile"), "Did you mean 'tiled'"),
        (UNet(strategy="maps"), "needs estimate, thumbnail_side"),
        (UNet(size_multiple=0), "size_multiple is 0"),
    ],
    ids=range(8),
)
def test_a_misfit_is_named(network, message):
    with pytest.raises((MediaError, ConfigError), match=message):
        Restorer(network)(IMAGE[:9, :9])
