import numpy as np
import pytest
import torch
from helpers import photo

from foanet_plugin import Restorer
from foanet_plugin.networks import ExposureHead, RealTimeFOANet, RelativeViewer
from foanet_plugin.networks.correction import apply_correction

COUNT = 200


def exposed(image, scene, code):
    view = RelativeViewer()(scene, 4)[0]
    maps = ExposureHead()(code, view).correction(view)
    return apply_correction(image, maps, ExposureHead.passes).clamp(0, 1)


def wild_codes():
    return 5 * torch.randn(COUNT, ExposureHead.channels, 1, 1).expand(-1, -1, 2, 2).clone()


def dark_scenes():
    return (0.03 * torch.rand(COUNT, 1, 1, 1)).expand(-1, 3, 8, 8)


def test_no_code_dims_or_tints_a_lamp_in_the_dark():
    assert exposed(torch.ones(COUNT, 3, 1, 1), dark_scenes(), wild_codes()).min() > 0.85


def test_tones_keep_their_order():
    ramp = torch.linspace(0, 1, 64).expand(COUNT, 3, 1, -1)
    assert exposed(ramp, dark_scenes(), wild_codes()).mean(1).diff().min() > -0.002


def test_a_lit_subject_before_a_dark_backdrop_is_not_burnt_out():
    scene = torch.full((1, 3, 8, 8), 0.03)
    scene[..., :4, :4] = 0.3
    code = torch.zeros(1, ExposureHead.channels, 2, 2)
    code[:, 0], code[:, 2] = 1, -10  # A strong lift, and as little shoulder as it may have.
    result = exposed(scene, scene, code)
    assert result[..., 4:, 4:].min() > 0.13 and result.max() < 1


def test_one_number_leaves_a_well_lit_picture_alone():
    image, code = torch.rand(1, 3, 8, 8), torch.randn(1, ExposureHead.channels, 2, 2)
    code[:, 0] = -10
    torch.testing.assert_close(exposed(image, image, code), image, atol=1e-4, rtol=0)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_the_restorer_makes_every_pass_and_rounds_once(dtype):
    parts = dict(viewer=dict(type="RelativeViewer"), head=dict(type="ExposureHead"))
    network, dark = RealTimeFOANet(view=8, **parts).eval(), photo(40, 56) // 12
    with torch.no_grad():
        expected = network(torch.tensor(dark / np.float32(255)).permute(2, 0, 1)[None])
    white = 255 if dtype == np.uint8 else 1
    result = Restorer(network)((dark / (255 / white)).astype(dtype)) / white
    assert result.mean() > 4 * dark.mean() / 255
    np.testing.assert_allclose(result, expected[0].permute(1, 2, 0).clamp(0, 1), atol=0.6 / 255)
