"""Smoke: haze whose thickness has little to do with depth."""

from dataclasses import dataclass

import cv2
import numpy as np

from foanet_plugin.datasets.degradations import fields
from foanet_plugin.datasets.degradations.depth import depth_of, sky_of
from foanet_plugin.datasets.degradations.haze import add_haze
from foanet_plugin.datasets.degradations.sky import tinted
from foanet_plugin.datasets.pairs import PairDegradation, Sample
from foanet_plugin.datasets.transforms import Range
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.registry import TRANSFORMS

_BILLOWS = (3, 1.0), (6, 0.6), (12, 0.3), (24, 0.12)  # Cells across the image, and weight.
_FIT = 48, 48


@TRANSFORMS.register_module()
@dataclass
class Smoke:
    """Billows from thin to almost opaque, often blue, and brighter where thick. None hides the sky.

    Args:
        thickness: Its typical value.
        unevenness: The standard deviation of its logarithm.
        airlight: Its brightness.
    """

    thickness: Range = (0.5, 2.0)
    unevenness: Range = (0.15, 0.9)
    airlight: Range = (0.4, 0.9)

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Pixels:
        clean, lean = sample["clean"], rng.uniform(0.1, 0.7)
        billows = sum(weight * fields.smooth_noise(_FIT, n, rng) for n, weight in _BILLOWS)
        patches = rng.uniform(*self.thickness) * np.exp(rng.uniform(*self.unevenness) * billows)
        depth = (1 - lean + lean * depth_of(sample, rng)) * (1 - sky_of(sample))
        thickness = depth * fields.enlarged(patches.clip(max=4), clean)
        blueness = rng.uniform(-0.03, 0.22)
        light = 1 + rng.uniform(0, 0.15) * np.tanh(billows)
        light += rng.uniform(0, 0.08) * fields.smooth_noise(_FIT, 3, rng)
        colour = tinted(rng.uniform(*self.airlight), blueness, rng)
        airlight = fields.enlarged(fields.spread(light, colour), clean)
        return add_haze(
            clean, fields.spread(thickness, np.exp(blueness * np.r_[-1, 0, 1])), airlight
        )


@TRANSFORMS.register_module()
@dataclass
class Drift(PairDegradation):
    """Moves a real pair's haze across its scene, so that few pairs give many.

    The haze is a local fit of ``degraded = t * clean + veil``. ``share`` is how much of the moved
    haze takes the place of the original.
    """

    share: Range = (0.5, 1.0)

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        degraded, clean = sample["degraded"], sample["clean"]
        mean, clean_mean, product, square = (
            cv2.blur(cv2.resize(x, _FIT, interpolation=cv2.INTER_AREA), (3, 3))
            for x in (degraded, clean, degraded * clean, clean * clean)
        )
        shared, whole = (product - mean * clean_mean).sum(2), (square - clean_mean**2).sum(2)
        t = fields.spread((cv2.blur(shared, (3, 3)) / (cv2.blur(whole, (3, 3)) + 1e-4)).clip(0, 1))
        top, left = rng.integers(_FIT[0] // 4, size=2)
        moved_t, veil = (
            fields.enlarged(x[top:, left:][:, ::-1], clean) for x in (t, mean - t * clean_mean)
        )
        return dict(
            degraded=degraded + rng.uniform(*self.share) * (moved_t * clean + veil - degraded)
        )


@TRANSFORMS.register_module()
@dataclass
class Thinning(PairDegradation):
    """Keeps ``share`` of a pair's degradation; above 1, adds to it."""

    share: Range = (0.5, 1.1)

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        share = rng.uniform(*self.share)
        return dict(
            degraded=cv2.addWeighted(sample["degraded"], share, sample["clean"], 1 - share, 0)
        )
