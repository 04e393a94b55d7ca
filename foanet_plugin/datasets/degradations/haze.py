"""Synthetic haze: ``hazy = clean * t + airlight * (1 - t)``, with ``t = exp(-beta * depth)``."""

from dataclasses import dataclass

import numpy as np

from foanet_plugin.datasets.degradations.camera import JPEG
from foanet_plugin.datasets.degradations.depth import depth_of
from foanet_plugin.datasets.degradations.fields import smooth_noise, spread
from foanet_plugin.datasets.degradations.sky import sky_airlight, tinted
from foanet_plugin.datasets.pairs import Sample
from foanet_plugin.datasets.transforms import Range
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.registry import TRANSFORMS


def add_haze(clean: Pixels, thickness: Pixels, airlight: Pixels | float) -> Pixels:
    """The scattering model; ``thickness`` is ``beta * depth``."""
    return (clean - airlight) * np.exp(-thickness) + airlight


@TRANSFORMS.register_module()
@dataclass
class ITSHaze:
    """RESIDE's indoor recipe: grey airlight, and depth divided by its maximum."""

    beta: Range = (0.6, 1.8)
    airlight: Range = (0.7, 1.0)

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Pixels:
        thickness = spread(rng.uniform(*self.beta) * depth_of(sample, rng))
        return add_haze(sample["clean"], thickness, rng.uniform(*self.airlight))


@TRANSFORMS.register_module()
@dataclass
class VariedHaze:
    """Haze as cameras meet it. The first four settings are the odds of each kind.

    Fog and smoke take the colour of the sky, where there is one. So only a bright veil is ever
    lifted from a sky, and a model learns to leave a dull one as it is.

    Args:
        clear: No haze at all.
        even: The textbook's bright, grey, even haze.
        fog: Dimmer and tinted.
        smoke: Uneven, from thin to almost opaque, unevenly lit, often blue, and with the
            camera's exposure changed.
        beta: The range of the even kind's thickness at the far distance.
        airlight: The range of its brightness.
        noise: The largest standard deviation of sensor noise.
        jpeg: The chance of JPEG compression.
    """

    clear: float = 0.12
    even: float = 0.38
    fog: float = 0.3
    smoke: float = 0.2
    beta: Range = (0.3, 1.8)
    airlight: Range = (0.8, 1.0)
    noise: float = 0.004
    jpeg: float = 0.15

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Pixels:
        odds = np.array([self.clear, self.even, self.fog, self.smoke])
        kind = (None, self._even, self._fog, self._smoke)[rng.choice(4, p=odds / odds.sum())]
        if kind is None:
            return sample["clean"]
        return self._camera(kind(sample["clean"], depth_of(sample, rng)[..., None], rng), rng)

    def _even(self, clean: Pixels, depth: Pixels, rng: np.random.Generator) -> Pixels:
        return add_haze(clean, rng.uniform(*self.beta) * depth, rng.uniform(*self.airlight))

    def _fog(self, clean: Pixels, depth: Pixels, rng: np.random.Generator) -> Pixels:
        if (sky := sky_airlight(clean)) is not None:  # A long view, and clearer in front.
            return add_haze(clean, rng.uniform(0.5, 1.9) * depth ** rng.uniform(1, 2), sky)
        airlight = tinted(rng.uniform(0.55, 0.95), rng.normal(0.02, 0.05), rng)
        return add_haze(clean, rng.uniform(0.6, 1.7) * depth, airlight)

    def _smoke(self, clean: Pixels, depth: Pixels, rng: np.random.Generator) -> Pixels:
        clouds = sum(
            smooth_noise(depth.shape, n, rng) * w for n, w in ((3, 1), (6, 0.5), (14, 0.2))
        )
        patches = np.exp(np.atleast_3d(clouds) * rng.uniform(0.3, 1.1) ** 2)
        lean = rng.uniform(0.1, 0.7)
        thickness = rng.uniform(0.7, 1.9) ** 2 * (1 - lean + lean * depth) * patches
        blueness = rng.uniform(0, 0.22) if rng.random() < 0.65 else rng.normal(0, 0.03)
        if (airlight := sky_airlight(clean)) is None:
            airlight = tinted(rng.uniform(0.45, 0.85), blueness, rng)
        light = 1 + rng.uniform(0, 0.06) * smooth_noise(depth.shape, 3, rng)[..., None]
        light += rng.uniform(0, 0.08) * np.tanh(np.atleast_3d(clouds))  # Thick smoke is brighter.
        light += rng.uniform(0, 0.3) * (depth - depth.mean())
        return add_haze(clean * rng.uniform(0.85, 1.2), thickness, airlight * light)

    def _camera(self, image: Pixels, rng: np.random.Generator) -> Pixels:
        if rng.random() < 0.3:
            image += rng.uniform(0, self.noise) * rng.standard_normal(image.shape, np.float32)
        if rng.random() < self.jpeg:
            return JPEG((85, 99))(dict(clean=image), rng)
        return image.clip(0, 1)
