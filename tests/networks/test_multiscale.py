import numpy as np
import pytest
import torch
from helpers import photo

from foanet_plugin import Restorer
from foanet_plugin.config import load_config
from foanet_plugin.networks import MultiScaleFOANet
from foanet_plugin.registry import MODELS

RECIPES = dict(foanet_denoise="denoise", foanet_deblur_fast="deblur", foanet_lowlight="lowlight")


def built(recipe):
    return MODELS.build(load_config(recipe)["model"]["network"])


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipes_network_is_small_and_takes_any_size(recipe):
    network = built(recipe)
    assert network.task == RECIPES[recipe]
    assert sum(x.nbytes for x in network.state_dict().values()) < 8e6
    for size in ((1, 1), (13, 30)):
        batch = torch.rand(2, 3, *size)
        assert network(batch).shape == batch.shape
        torch.testing.assert_close(network(batch)[1:], network(batch[1:]), atol=1e-4, rtol=0)


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("level", [0.0, 1.0])
def test_flat_batches_give_every_parameter_a_finite_gradient(recipe, level):
    network = built(recipe)
    network(torch.full((1, 3, 9, 9), level)).square().mean().backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_the_config_spells_out_the_defaults():
    shapes = [
        {name: x.shape for name, x in network.state_dict().items()}
        for network in (built("foanet_denoise"), MultiScaleFOANet())
    ]
    assert shapes[0] == shapes[1]


def test_a_trace_ends_in_the_result():
    network, batch = MultiScaleFOANet(stages=(3, 2)), torch.rand(2, 3, 9, 9)
    images, attention = network.trace(batch)
    assert attention.shape == (2, 5, 2) == (2, len(images), len(network.operation_names))
    torch.testing.assert_close(attention.sum(2), torch.ones(2, 5))
    torch.testing.assert_close(images[-1], network(batch))


@pytest.mark.parametrize(("blocks", "stages"), [((0, 0), (1,)), ((1, 0, 1), (1, 2))])
def test_the_reach_is_how_far_gradients_go(blocks, stages):
    network = MultiScaleFOANet([8] * len(blocks), blocks, stages).double()
    image = torch.rand(1, 3, 8, 320, dtype=torch.float64, requires_grad=True)
    result, furthest = network(image), 0
    for column in range(160, 168):
        (slope,) = torch.autograd.grad(result[..., column].sum(), image, retain_graph=True)
        furthest = max(furthest, int((slope.abs().sum((0, 1, 2)).nonzero() - column).abs().max()))
    assert furthest == network.reach


def test_tiles_give_the_whole_images_result():
    network = MultiScaleFOANet((16, 16), (0, 0), (1,))
    image = np.float32(photo(0, 301, 215) / 255)
    passes = []
    network.register_forward_hook(lambda *_: passes.append(1))
    tiled = Restorer(network, memory=1)(image)
    assert len(passes) > 4
    np.testing.assert_allclose(tiled, Restorer(network)(image), atol=1e-6)
