"""What the shipped models for noise, blur and low light must get right, on new photographs."""

import cv2
import numpy as np
import pytest
from skimage import data
from skimage.color import rgb2xyz, xyz2rgb

from foanet_plugin import Restorer

PHOTOS = dict(cat=data.chelsea(), astronaut=data.astronaut())
each_photo = pytest.mark.parametrize("clean", PHOTOS.values(), ids=PHOTOS)


def noisy(image, sigma):
    noise = np.random.default_rng(0).normal(0, sigma, image.shape)
    return (image + noise).round().clip(0, 255).astype(np.uint8)


@each_photo
def test_denoise_removes_noise(clean):
    grainy = noisy(clean, 12)
    assert cv2.PSNR(Restorer("denoise")(grainy), clean) > cv2.PSNR(grainy, clean) + 4


@each_photo
@pytest.mark.parametrize("kernel", [np.eye(7) / 7, np.ones((5, 5)) / 25], ids=["shake", "defocus"])
def test_deblur_sharpens(clean, kernel):
    blurred = cv2.filter2D(clean, -1, kernel)
    assert cv2.PSNR(Restorer("deblur")(blurred), clean) > cv2.PSNR(blurred, clean) + 0.5


@each_photo
@pytest.mark.parametrize(("name", "least"), [("denoise", 40), ("deblur", 35), ("lowlight", 30)])
def test_a_good_photograph_is_left_alone(clean, name, least):
    assert cv2.PSNR(Restorer(name)(clean), clean) > least


@each_photo
def test_lowlight_brightens_and_removes_the_noise_that_this_shows(clean):
    dark = noisy(255 * xyz2rgb(rgb2xyz(clean) / 32), 2)  # Five stops less light.
    result = Restorer("lowlight")(dark)
    assert 0.7 < result.mean() / clean.mean() < 1.3
    matched = [(x * (clean.mean() / x.mean())).clip(0, 255) for x in (result, dark)]
    ours, plain = (cv2.PSNR(x, clean.astype(float)) for x in matched)
    assert ours > plain + 1


def test_lowlight_keeps_a_lamp_white():
    night = PHOTOS["cat"] // 12
    night[20:60, 150:200] = 255
    result = Restorer("lowlight")(night)
    assert result[25:55, 155:195].min() > 235 and np.median(result) > 3 * np.median(night)
