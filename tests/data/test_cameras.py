import numpy as np
import pytest
from helpers import photo
from scipy import ndimage

from foanet_plugin.datasets import CameraBlur, CameraNoise, Darkness, Softening, ViewOrCrop
from foanet_plugin.datasets.degradations.blur import defocus_kernel, shake_kernel
from foanet_plugin.datasets.degradations.light import Response
from foanet_plugin.datasets.degradations.noise import grain
from foanet_plugin.registry import TRANSFORMS

PHOTO = np.float32(photo() / 255)


def flat(value, side=64):
    return dict(clean=np.full((side, side, 3), value, np.float32))


def generators(count=12):
    return map(np.random.default_rng, range(count))


@pytest.mark.parametrize("size", [(1, 1), (2, 7), (36, 48)])
def test_the_three_compose_at_any_size_and_repeat_by_seed(size):
    steps = {name: dict(type=name) for name in ("CameraBlur", "Darkness", "CameraNoise", "JPEG")}
    chain = TRANSFORMS.build(dict(type="Chain", steps=steps))
    clean = PHOTO[: size[0], : size[1]].copy()
    for rng, again in zip(generators(), generators(), strict=True):
        first, second = (chain(dict(clean=clean, degraded=clean), r) for r in (rng, again))
        assert np.array_equal(first["degraded"], second["degraded"])
        assert first["degraded"].shape == clean.shape and first["degraded"].dtype == np.float32
        assert np.array_equal(first["clean"], PHOTO[: size[0], : size[1]])


def test_a_response_is_undone():
    for rng in generators():
        response = Response.drawn(rng)
        np.testing.assert_allclose(response.values(response.light(PHOTO)), PHOTO, atol=1e-5)


def test_noise_has_its_level_and_a_larger_share_of_the_shadows():
    noise = CameraNoise(level=(0.02, 0.02), flat=0)
    for rng in generators():
        assert noise(flat(0.4), rng).std() == pytest.approx(0.02, rel=0.1)
    dark, light = (np.mean([noise(flat(x), r).std() for r in generators()]) for x in (0.2, 0.8))
    assert dark > 1.3 * light


def test_grain_runs_from_white_to_blotchy_and_from_coloured_to_grey():
    fields = [grain(64, 64, rng) for rng in generators(60)]
    neighbours = [np.mean(x[:, 1:] * x[:, :-1]) for x in fields]
    channels = [np.corrcoef(x[..., 0].ravel(), x[..., 2].ravel())[0, 1] for x in fields]
    assert min(neighbours) < 0.1 and max(neighbours) > 0.8
    assert min(channels) < 0.1 and max(channels) > 0.9


def test_darkness_halves_the_light_and_leaves_lamps_brighter():
    plain = dict(stops=(3, 3), noise=(1e-6, 1e-6), cast=0, uneven=0, black=0)
    for rng, twin in zip(generators(), generators(), strict=True):
        response, dark = Response.drawn(twin), Darkness(**plain)(flat(0.5), rng)
        np.testing.assert_allclose(response.light(dark), response.light(0.5) / 8, rtol=0.01)
    wall, lamp = (Darkness(**plain, lamps=n)(flat(1), np.random.default_rng(0)) for n in (0, 1))
    assert lamp.mean() > 1.2 * wall.mean()


def test_pools_of_light_leave_a_small_part_lit():
    darkness = Darkness(stops=(6, 6), noise=(1e-6, 1e-6), cast=0, uneven=0, pools=1)
    for rng in generators():
        night = darkness(flat(0.5), rng)
        assert 0 < (night > 2 * np.median(night)).mean() < 0.4


def test_kernels_keep_brightness_and_place():
    shakes = [shake_kernel(2 + 2 * n, rng) for n, rng in enumerate(generators())]
    for kernel in [*shakes, defocus_kernel(0.4, 0), defocus_kernel(3, 0.5)]:
        assert kernel.sum() == pytest.approx(1, abs=1e-5) and kernel.min() >= 0
        assert ndimage.center_of_mass(kernel) == pytest.approx([len(kernel) // 2] * 2, abs=1e-3)
    assert 1 / defocus_kernel(5, 0).max() == pytest.approx(np.pi * 25, rel=0.02)


def test_blur_is_a_convolution_of_light():
    blur = CameraBlur(radius=(2, 2), shares=(0, 1, 0), lamps=0)
    twin = np.random.default_rng(0)
    response, softness = Response.drawn(twin), twin.random(4)[-1] ** 2
    kernel = defocus_kernel(2, softness)[..., None]
    expected = response.values(ndimage.convolve(response.light(PHOTO), kernel, mode="mirror"))
    np.testing.assert_allclose(
        blur(dict(clean=PHOTO), np.random.default_rng(0)), expected, atol=1e-5
    )


def test_a_lamp_leaves_a_brighter_streak():
    night = flat(0, 33)
    night["clean"][16, 16] = 1
    dot, lamp = (sum(CameraBlur(lamps=n)(night, r).sum() for r in generators()) for n in (0, 1))
    assert lamp > 1.3 * dot


def test_softening_treats_both_sides_alike():
    result = Softening((1, 1))(dict(clean=PHOTO, degraded=PHOTO), np.random.default_rng(0))
    expected = ndimage.gaussian_filter(PHOTO, (1, 1, 0), mode="mirror")
    np.testing.assert_allclose([result["clean"], result["degraded"]], [expected] * 2, atol=1e-4)


def test_only_real_pairs_are_cropped():
    rng = np.random.default_rng(0)
    noise, framing = rng.random((64, 64, 3), np.float32), ViewOrCrop(16, crop=1)
    pair = framing(dict(clean=noise, degraded=noise / 2), rng)
    assert np.array_equal(pair["clean"], 2 * pair["degraded"]) and pair["clean"].std() > 0.25
    assert framing(dict(clean=noise), rng)["clean"].std() < 0.15
