"""Pictures with little contrast and no haze."""

from dataclasses import dataclass

import cv2
import numpy as np

from foanet_plugin.datasets.degradations import fields
from foanet_plugin.datasets.pairs import PairDegradation, Sample
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.registry import TRANSFORMS


@TRANSFORMS.register_module()
@dataclass
class Blank(PairDegradation):
    """Replaces both sides with a flat colour, a ramp or a shaded wall.

    Args:
        grain: The largest standard deviation of its texture.
        shapes: The chance of flat shapes on it, as in a slide or a screenshot.
    """

    grain: float = 0.015
    shapes: float = 0.3

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        first, second = _colour(rng), _colour(rng)
        away = fields.distance_from(*(0.5 + rng.normal(0, rng.choice([0.2, 5]), 2)))
        shades = (0 * away, away, away**2, fields.smooth_noise(fields.COARSE, 3, rng))
        shade = shades[rng.integers(4)]
        shade = (shade - shade.min()) / (np.ptp(shade) + 1e-6) * rng.uniform(0.1, 1)
        picture = fields.enlarged(first + shade[..., None] * (second - first), sample["clean"])
        height, width = picture.shape[:2]
        for _ in range(rng.integers(1, 7) if rng.random() < self.shapes else 0):
            start, end = rng.integers([width, height], size=(2, 2)).tolist()
            cv2.rectangle(picture, start, end, _colour(rng).tolist(), int(rng.choice([-1, -1, 1])))
        if rng.random() < 0.4:
            texture = fields.smooth_noise(picture.shape, int(rng.integers(48, 160)), rng)
            picture += fields.spread(self.grain * rng.random() ** 2 * texture)
        return dict(degraded=picture, clean=picture)


def _colour(rng: np.random.Generator) -> Pixels:
    tint = rng.choice([0, 0.03, 0.1, 0.4]) * rng.standard_normal(3)
    return (rng.uniform(0, 1.15) + tint).clip(0, 1)
