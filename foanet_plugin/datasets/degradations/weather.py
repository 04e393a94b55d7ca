"""Haze as it is outdoors: none in front, and of the sky's colour.

Nothing shows through the thickest of it, and a model that is asked to clear that paints blotches.
So the target keeps what lies beyond ``limit``, and the sky is the same on both sides.
"""

from dataclasses import dataclass

import numpy as np

from foanet_plugin.datasets.degradations import fields
from foanet_plugin.datasets.degradations.depth import depth_of, sky_of
from foanet_plugin.datasets.degradations.haze import add_haze
from foanet_plugin.datasets.degradations.sky import sky_airlight, tinted
from foanet_plugin.datasets.pairs import PairDegradation, Sample
from foanet_plugin.datasets.transforms import Range
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.registry import TRANSFORMS


def _from_the_front(depth: Pixels, rng: np.random.Generator) -> Pixels:
    """Depth that starts at about zero, and grows faster in the distance."""
    near = min(float(np.quantile(depth[::8, ::8], rng.uniform(0, 0.25))), 0.7)
    beyond = ((depth - near) / (1 - near)).clip(0) ** rng.uniform(0.7, 1.5)
    least = rng.uniform(0, 0.6) ** 2
    return least + (1 - least) * beyond


def _receding(rng: np.random.Generator) -> Pixels:
    """The thickness over level ground, which grows without end towards a horizon."""
    below = np.linspace(0, 1, 48)[:, None] - rng.uniform(-0.1, 0.35)
    below = below + rng.uniform(0, 0.04) * fields.smooth_noise((48, 12), 4, rng)
    return (rng.uniform(0.08, 0.4) / below.clip(0.01)).clip(max=8)


def _pair(scene: Pixels, thickness: Pixels, airlight: Pixels, limit: float) -> Sample:
    left = thickness - limit * np.tanh(thickness / limit)
    return dict(
        degraded=add_haze(scene, thickness, airlight), clean=add_haze(scene, left, airlight)
    )


@TRANSFORMS.register_module()
@dataclass
class AerialHaze(PairDegradation):
    """Aerial perspective on a fine day: distance turns pale and blue, and the sky is as it was.

    Args:
        beta: The thickness at the far distance.
        blueness: How much more blue is scattered than red, as a logarithm.
        limit: The most thickness that the target has had removed.
    """

    beta: Range = (0.5, 2.2)
    blueness: Range = (0.0, 0.5)
    limit: float = 2.0

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        scene, sky = sample["clean"], sky_of(sample)
        airlight = sky_airlight(scene, sky)
        if airlight is None:
            airlight = tinted(rng.uniform(0.6, 0.9), rng.uniform(0, 0.16), rng)
        depth = _from_the_front(depth_of(sample, rng), rng) * (1 - sky)
        scattering = rng.uniform(*self.beta) * np.exp(
            rng.uniform(*self.blueness) * np.r_[-0.5, 0, 0.5]
        )
        thickness = fields.spread(depth, scattering)
        return _pair(scene, thickness, fields.row_of(airlight, scene), self.limit)


@TRANSFORMS.register_module()
@dataclass
class Fog(PairDegradation):
    """Fog by day. It hides the sky, is unevenly bright, and dulls the scene that it lights.

    Args:
        beta: The thickness at the far distance.
        airlight: Its brightness.
        limit: The most thickness that the target has had removed.
        horizon: The chance that the ground runs on into fog which fills the top of the picture.
    """

    beta: Range = (0.8, 4.5)
    airlight: Range = (0.45, 0.98)
    limit: float = 1.4
    horizon: float = 0.4

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        sky, light = sky_of(sample), self._light(rng)
        depth = _from_the_front(depth_of(sample, rng), rng)
        banks = np.exp(rng.uniform(0, 0.3) * fields.smooth_noise(fields.COARSE, 5, rng))
        beta = np.exp(rng.uniform(*np.log(self.beta)))
        thickness = depth * fields.enlarged(beta * banks, depth)
        if rng.random() < self.horizon:
            thickness = thickness * rng.uniform(0.1, 0.5) + fields.enlarged(_receding(rng), depth)
        airlight = fields.enlarged(light, depth)
        dulled = fields.recoloured(sample["clean"], rng.uniform(0.55, 1.15), rng.uniform(0.4, 1.1))
        scene = fields.blended(airlight, dulled * airlight, sky)
        return _pair(scene, fields.spread(thickness), airlight, self.limit)

    def _light(self, rng: np.random.Generator) -> Pixels:
        colour = tinted(rng.uniform(*self.airlight), rng.laplace(0.02, 0.05), rng)
        away = fields.distance_from(rng.uniform(-0.3, 0.5), rng.uniform(0.1, 0.9))
        drift = rng.uniform(0, 0.03) * fields.smooth_noise(fields.COARSE, 3, rng)
        return fields.spread(np.exp(drift - rng.uniform(0, 0.8) ** 2 * away**2), colour)


@TRANSFORMS.register_module()
@dataclass
class NightFog(Fog):
    """Fog at dusk or by night, lit by a dim sky and by the glow of coloured lamps."""

    beta: Range = (0.6, 3.0)
    airlight: Range = (0.08, 0.4)

    def _light(self, rng: np.random.Generator) -> Pixels:
        cast = rng.normal(0, 0.35)
        light = super()._light(rng) * tinted(1, cast, rng)
        for _ in range(rng.integers(4)):
            away = fields.distance_from(rng.uniform(0, 0.7), rng.random()) / rng.uniform(0.05, 0.3)
            colour = tinted(rng.uniform(0.3, 1), cast + rng.normal(-0.1, 0.2), rng)
            light += (1 - light) * fields.spread(1 / (1 + away**2), colour)
        return light
