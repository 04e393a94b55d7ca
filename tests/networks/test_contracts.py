import cv2
import numpy as np
import pytest
import torch
from scipy import ndimage

from foanet_plugin import losses
from foanet_plugin.config import load_config
from foanet_plugin.errors import ConfigError
from foanet_plugin.networks import FOANet, RealTimeFOANet
from foanet_plugin.networks.correction import apply_correction
from foanet_plugin.networks.dark_channel import dark_channel
from foanet_plugin.networks.view import area_resize
from foanet_plugin.registry import MODELS

NETWORKS = ["FOANet", "RealTimeFOANet", "DarkChannelPrior"]
LOSSES = {name: dict(type=name) for name in losses.__all__ if name in MODELS.module_dict}


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("size", [(1, 1), (13, 30)])
def test_a_network_keeps_the_shape_and_treats_images_separately(name, size):
    network, batch = MODELS.build(dict(type=name)), torch.rand(2, 3, *size)
    assert network(batch).shape == batch.shape
    torch.testing.assert_close(network(batch)[1:], network(batch[1:]), atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", NETWORKS[:2])
@pytest.mark.parametrize("level", [0.0, 0.5, 1.0])
def test_flat_batches_give_every_parameter_a_finite_gradient(name, level):
    network, flat = MODELS.build(dict(type=name)), torch.full((2, 3, 6, 6), level)
    sum(losses.Objective(LOSSES)(network, flat, flat).values()).backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


@pytest.mark.parametrize(("network", "shape"), [(FOANet, (2, 10, 9)), (RealTimeFOANet, (2, 7, 3))])
def test_a_trace_ends_in_the_result(network, shape):
    model, batch = network(), torch.rand(2, 3, 9, 9)
    images, attention = model.trace(batch)
    assert attention.shape == shape == (2, len(images), len(model.operation_names))
    torch.testing.assert_close(attention.sum(2), torch.ones(shape[:2]))
    torch.testing.assert_close(images[-1], model(batch))


@pytest.mark.parametrize(("recipe", "network"), [("its", FOANet), ("rt_its", RealTimeFOANet)])
def test_the_configs_spell_out_the_defaults(recipe, network):
    torch.manual_seed(0)
    built = MODELS.build(load_config(f"foanet_{recipe}")["model"]["network"]).eval()
    torch.manual_seed(0)
    default, image = network().eval(), torch.rand(1, 3, 9, 14)
    torch.testing.assert_close(built.state_dict(), default.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(built.trace(image), default.trace(image), rtol=0, atol=0)


def test_the_losses_match_their_formulas_in_numpy():
    hazy, clean, first, last = tensors = torch.rand(4, 2, 3, 5, 7).double()
    i, j, a, b = tensors.numpy()
    expected = np.abs(a - (i + j) / 2).mean() + np.abs(b - j).mean()
    assert losses.CurriculumLoss()([first, last], hazy, clean) == pytest.approx(expected)
    expected = sum(np.abs(np.diff(b, axis=k) - np.diff(j, axis=k)).mean() for k in (2, 3))
    assert losses.GradientLoss()(last, clean) == pytest.approx(0.5 * expected)
    expected = np.mean([np.sqrt(image.mean(0).var() + 1e-6) for image in b])
    assert losses.ContrastLoss()(last, clean) == pytest.approx(-0.05 * expected)
    expected = np.mean([10 * np.log10(np.mean(e**2) + 1e-4) for e in b - j])
    assert losses.PSNRLoss()(last, clean) == pytest.approx(expected)


def test_the_dark_channel_matches_scipy():
    image = torch.rand(1, 3, 20, 31)
    expected = ndimage.minimum_filter(image[0].amin(0).numpy(), 7, mode="nearest")
    assert np.array_equal(dark_channel(image, 7)[0, 0], expected)


def test_area_resize_matches_opencv():
    image = torch.rand(1, 1, 61, 47)
    expected = cv2.resize(image[0, 0].numpy(), (16, 16), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(area_resize(image, 16)[0, 0], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("cfg", "message"),
    [
        (dict(type="FoaNet"), "No model is registered"),
        (dict(type="os.system", command="true"), "No model is registered"),
        (dict(type="FOANet", chanels=3), "Did you mean 'channels'"),
        (dict(type="SeparableConv", channels=4, kernel_size=4), "must be odd"),
    ],
)
def test_mistakes_are_named(cfg, message):
    with pytest.raises(ConfigError, match=message):
        MODELS.build(cfg)


def test_the_correction_is_the_same_while_training():
    image, maps = torch.rand(2, 3, 21, 5), torch.randn(2, 10, 4, 8)
    expected = apply_correction(image, maps)
    torch.testing.assert_close(apply_correction(image, maps.requires_grad_()), expected)


def test_the_clipped_loss_forgives_only_what_clipping_mends():
    restored = torch.tensor([1.5, 1.5, -0.2]).view(1, 3, 1, 1).requires_grad_()
    loss = losses.PSNRLoss(clip=True)(restored, torch.tensor([1, 0.7, 0]).view(1, 3, 1, 1))
    loss.backward()
    assert loss.item() == pytest.approx(10 * np.log10(0.09 / 3 + 1e-4), abs=1e-4)
    assert restored.grad.flatten().round(decimals=3).sign().tolist() == [0, 1, 0]


def test_a_stage_loss_trains_through_a_subclasss_forward():
    class Inverted(FOANet):
        def forward(self, image):
            return 1 - super().forward(image)

    network, black = Inverted(4, 2), torch.zeros(1, 3, 4, 4)
    objective = losses.Objective(dict(stages=dict(type="CurriculumLoss")))
    assert objective(network, black, black)["loss_stages"] > 0.9
