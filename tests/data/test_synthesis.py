from pathlib import Path

import numpy as np
import pytest
from helpers import photo, save
from hypothesis import given
from hypothesis import strategies as st

from foanet_plugin.datasets import ITSHaze, MotionBlur, TwoFolders, VariedHaze
from foanet_plugin.datasets.degradations.blur import motion_kernel
from foanet_plugin.datasets.degradations.depth import guess_depth


def floats(**size):
    return photo(**size).astype(np.float32) / 255


def test_its_haze_follows_the_scattering_model():
    clean, depth = floats(), np.linspace(0, 0.5, 36 * 48, dtype=np.float32).reshape(36, 48, 1)
    haze = ITSHaze(beta=(1.2, 1.2), airlight=(0.8, 0.8))
    t = np.exp(-1.2 * depth * 2)
    found = haze(dict(clean=clean, depth=depth), np.random.default_rng(0))
    np.testing.assert_allclose(found, clean * t + 0.8 * (1 - t), atol=1e-6)


@given(
    st.integers(0, 1000),
    st.integers(1, 40),
    st.sampled_from([ITSHaze(), VariedHaze(), MotionBlur()]),
)
def test_degradations_stay_in_range_and_follow_their_seed(seed, width, degrade):
    sample = dict(clean=floats(width=width))
    first, second = (degrade(sample, np.random.default_rng(seed)) for _ in range(2))
    assert first.shape == (36, width, 3) and first.dtype == np.float32
    assert first.min() >= -1e-6 and first.max() <= 1 + 1e-6
    assert np.array_equal(first, second)


def test_the_sky_is_guessed_to_be_farthest():
    image = floats(width=90, height=90) * 0.5
    image[:30] = (0.5, 0.7, 0.95)
    depth = guess_depth(image, np.random.default_rng(0))
    assert depth[:25].min() > 0.99 and depth[75:].mean() < depth[32:45].mean() < 1


@given(st.floats(1, 30), st.integers(0, 100))
def test_blur_neither_brightens_nor_shifts(length, seed):
    kernel = motion_kernel(length, 1.0, np.random.default_rng(seed))
    offsets = np.arange(len(kernel)) - len(kernel) // 2
    moments = kernel.sum(), kernel.sum(0) @ offsets, kernel.sum(1) @ offsets
    assert moments == pytest.approx((1, 0, 0), abs=1e-4)


def test_synthesize_writes_the_its_layout_without_the_sots_scenes(foanet):
    for number in (0, 1, 1400):
        save(f"data/NYU/images/{number:05}.png", photo(number))
        save(f"data/NYU/depth/{number:05}.png", photo(number + 1)[..., 0])
    foanet("synthesize", "foanet_nyu", "-o", "its")
    pairs = TwoFolders("hazy", "clear").pairs(Path("its"))
    assert [pair.name for pair in pairs] == ["1_1", "1_2", "2_1", "2_2"]
    sample = pairs[2].read()
    assert np.array_equal(sample["clean"], photo(1)[10:-10, 10:-10])
    assert sample["degraded"].mean() > sample["clean"].mean()
    assert "not empty" in foanet("synthesize", "foanet_nyu", "-o", "its", fails=True).text
