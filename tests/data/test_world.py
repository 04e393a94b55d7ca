"""The degradations and sources that teach a model about real haze."""

from pathlib import Path

import numpy as np
import pytest
from helpers import hazed, photo, save, write_pairs
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from foanet_plugin import datasets
from foanet_plugin.datasets.pairs import degrade
from foanet_plugin.datasets.sources.teacher import taught
from foanet_plugin.errors import ConfigError
from foanet_plugin.registry import DATASETS, TRANSFORMS

HAZES = ["AerialHaze", "Fog", "NightFog", "Smoke"]
OVERLAYS = ["Foreground", "Borders", "Caption"]
OTHERS = ["Blank", "Drift", "Grading", "JPEG", "SpareBlanks", "Thinning", "Turn", "Unchanged"]
HALF = dict(type="ITSHaze", beta=(np.log(2), np.log(2)), airlight=(1, 1))


def made(cfg, seed=0, **sample):
    cfg = dict(type=cfg) if isinstance(cfg, str) else cfg
    sample = dict(degraded=sample["clean"]) | sample
    return degrade(TRANSFORMS.build(cfg), sample, np.random.default_rng(seed))


def floats(**size):
    return photo(**size) / np.float32(255)


def landscape():
    """Depth grows up the picture to a sky, which the map's green marks."""
    clean, depth = floats(width=64, height=64), np.zeros((64, 64, 3), np.float32)
    depth[..., 0] = np.linspace(1.3, 0.05, 64).clip(max=1)[:, None]
    clean[:16], depth[:16, :, 1] = (0.6, 0.7, 0.85), 1
    return dict(clean=clean, depth=depth)


@pytest.mark.parametrize("name", HAZES + OVERLAYS + OTHERS)
@given(seed=st.integers(0, 1000), width=st.integers(1, 40), height=st.sampled_from([1, 2, 36]))
def test_any_size_gives_finite_floats_that_follow_the_seed(name, seed, width, height):
    clean = floats()[:height, :width].copy()
    first, second = (made(name, seed, clean=clean) for _ in range(2))
    assert np.array_equal(clean, floats()[:height, :width])
    for side in ("degraded", "clean"):
        assert first[side].shape == clean.shape and first[side].dtype == np.float32
        assert np.isfinite(first[side]).all() and np.array_equal(first[side], second[side])


@pytest.mark.parametrize("name", HAZES)
def test_haze_grows_with_distance_and_leaves_the_sky(name):
    samples = [made(name, seed, **landscape()) for seed in range(12)]
    change = np.mean([np.abs(s["degraded"] - s["clean"]) for s in samples], (0, 2, 3))
    assert change[:16].max() < 1e-5 and change[20:32].mean() > change[-6:].mean() > 0


def test_aerial_haze_takes_more_contrast_from_blue():
    sample = made(dict(type="AerialHaze", blueness=(0.5, 0.5)), **landscape())
    red, _, blue = sample["degraded"][24].std(0) / landscape()["clean"][24].std(0)
    assert blue < red < 1


@pytest.mark.parametrize("name", OVERLAYS)
def test_an_overlay_is_the_same_on_both_sides(name):
    clean = floats(width=200, height=200)
    sample = made(name, 1, clean=clean, degraded=clean + 0.25)
    haze = (sample["degraded"] - sample["clean"]).mean(2)
    covered, open_ = haze < 0.125, haze > 0.2499
    assert 0 < covered.mean() < 0.7 and np.abs(sample["clean"] - clean)[open_].max() < 1e-3


def test_a_blank_top_is_spared_and_a_scene_that_shows_is_not():
    clean = data.coffee()[::4, ::4] / np.float32(255)
    clean[:40] = 0.05
    hazy = 0.5 * clean + 0.4
    target = made("SpareBlanks", clean=clean, degraded=hazy)["clean"]
    np.testing.assert_allclose(target[:25], 0.8 * hazy[:25], atol=0.01)
    assert np.array_equal(target[50:], clean[50:])
    clean[:40] = 0.5  # A sky may be this dark.
    assert np.array_equal(
        made("SpareBlanks", clean=clean, degraded=hazy + 0.4)["clean"][:25], clean[:25]
    )


def test_drift_moves_haze_to_the_other_side():
    clean, t = floats(width=96, height=96), np.linspace(0.1, 1, 96, dtype=np.float32)[:, None]
    moved = made(dict(type="Drift", share=(1, 1)), clean=clean, degraded=clean * t + 1 - t)
    veil = (moved["degraded"] - clean).mean((0, 2))
    assert veil[-20:].mean() > 3 * veil[:20].mean()


def test_a_chain_degrades_what_is_already_degraded():
    steps = dict(first=HALF, never=dict(type="Blank", chance=0), removed=None, second=HALF)
    clean = floats()
    sample = made(dict(type="Chain", steps=steps), clean=clean, depth=np.ones_like(clean))
    np.testing.assert_allclose(sample["degraded"], clean / 4 + 0.75, atol=1e-6)
    assert sample["clean"] is clean


def test_one_of_follows_the_odds():
    cfg = dict(type="OneOf", choices=dict(a=dict(HALF, odds=3), b=dict(type="Unchanged")))
    clean = floats(width=4, height=4)
    samples = (made(cfg, seed, clean=clean, depth=clean + 1) for seed in range(400))
    assert np.mean([s["degraded"] is clean for s in samples]) == pytest.approx(0.25, abs=0.06)
    with pytest.raises(ConfigError, match="at least one part"):
        TRANSFORMS.build(dict(type="OneOf", choices=dict(a=None)))


def test_a_mixtures_degradation_reaches_real_pairs():
    write_pairs(Path("set"), "hazy/{}.png", "clear/{}.png", [1])
    real, thinning = dict(type="FolderPairs", folder="set"), dict(type="Thinning", share=(0.5, 0.5))
    mixture = DATASETS.build(dict(type="Mixture", datasets=dict(real=real), degradation=thinning))
    sample = mixture.pairs(Path())[0].read()
    assert np.abs(sample["degraded"] - (photo(1) / 2 + hazed(photo(1)) / 2)).max() <= 0.51


def test_the_teacher_clears_the_ground_and_keeps_a_shaded_sky():
    clean = data.coffee()[:, :512] / np.float32(255)
    clean[:150] = np.linspace(0.8, 0.9, 150)[:, None, None] * np.float32([0.95, 0.97, 1])
    hazy = clean.copy()
    hazy[150:] = 0.5 * clean[150:] + 0.5 * clean[149]
    result = taught(hazy, 0.9)
    assert np.abs(result - hazy)[:120].max() < 0.04
    assert np.abs(result - clean)[170:].mean() < 0.5 * np.abs(hazy - clean)[170:].mean()


@pytest.mark.parametrize("level", [0, 0.5, 1])
def test_the_teacher_leaves_a_flat_picture(level):
    flat = np.full((5, 7, 3), level, np.float32)
    np.testing.assert_allclose(taught(flat, 0.9), flat, atol=2e-3)


def test_hazy_photographs_of_any_depth_and_size_become_pairs():
    save("fog/a.png", hazed(photo(width=1024, height=40))[..., 0].astype(np.uint16) * 257)
    (pair,) = datasets.HazyPhotographs("fog").pairs(Path())
    sample = pair.read()
    assert sample["clean"].shape == sample["degraded"].shape == (20, 512, 3)
    assert sample["clean"].std() > 1.2 * sample["degraded"].std()
