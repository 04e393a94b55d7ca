"""Blank pictures and blank parts of pictures, which a model must leave as they are."""

from dataclasses import dataclass

import cv2
import numpy as np

from foanet_plugin.datasets.degradations import fields
from foanet_plugin.datasets.pairs import PairDegradation, Sample
from foanet_plugin.datasets.transforms import Range
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.registry import TRANSFORMS

_SIZE = 128, 128


@TRANSFORMS.register_module()
@dataclass
class Blank(PairDegradation):
    """Replaces both sides with a flat colour, a ramp or a shaded wall.

    Args:
        grain: The largest standard deviation of its texture.
        shapes: The chance of flat shapes on it, as in a slide, and that of a soft patch.
        things: The chance of a thing before it: a piece of the photograph, perhaps blurred.
    """

    grain: float = 0.015
    shapes: float = 0.3
    things: float = 0.45

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        first, second = _colour(rng), _colour(rng)
        away = fields.distance_from(*(0.5 + rng.normal(0, rng.choice([0.2, 5]), 2)))
        shades = (0 * away, away, away**2, fields.smooth_noise(fields.COARSE, 3, rng))
        shade = shades[rng.integers(4)]
        shade = (shade - shade.min()) / (np.ptp(shade) + 1e-6) * rng.uniform(0.1, 1.8)
        colours = (first + shade[..., None] * (second - first)).clip(0, 1)
        picture = fields.enlarged(colours, sample["clean"])
        height, width = picture.shape[:2]
        for _ in range(rng.integers(1, 7) if rng.random() < self.shapes else 0):
            start, end = rng.integers([width, height], size=(2, 2)).tolist()
            cv2.rectangle(picture, start, end, _colour(rng).tolist(), int(rng.choice([-1, -1, 1])))
        if rng.random() < self.shapes:  # A soft patch of light or shade, or a thing out of focus.
            away = fields.distance_from(*rng.uniform(0.2, 0.8, 2)) / rng.uniform(0.08, 0.3)
            patch = fields.enlarged(1 / (1 + away ** rng.uniform(2, 12)), picture)
            picture += fields.spread(patch * rng.uniform(-0.15, 0.45))
        if rng.random() < self.things:
            picture = _with_thing(picture, sample["clean"], rng)
        if rng.random() < 0.6:
            texture = fields.smooth_noise(picture.shape, int(rng.integers(48, 160)), rng)
            picture += fields.spread(self.grain * rng.random() ** 2 * texture)
        return dict(degraded=picture, clean=picture)


def _with_thing(wall: Pixels, photograph: Pixels, rng: np.random.Generator) -> Pixels:
    away = fields.distance_from(*rng.uniform(0.25, 0.75, 2)) / rng.uniform(0.08, 0.3)
    cover = fields.spread((6 * (1 - fields.enlarged(away, wall))).clip(0, 1))
    thing = photograph.clip(0, 1) ** rng.choice([1, 0.3]).item()  # Some things are pale.
    blur = 0.3 + len(wall) / 40 * rng.random(2) ** 3
    return wall + cv2.GaussianBlur(cover * (thing - wall), (0, 0), blur[0], None, blur[1])


@TRANSFORMS.register_module()
@dataclass
class SpareBlanks(PairDegradation):
    """Stops a target from making a wide, blank area dark, if that area reaches the picture's top.

    Nothing tells thick haze over a dark scene there from a sky or a wall.

    Args:
        least: The share of its brightness that such an area keeps.
        detail: What counts as blank, at 128 pixels a side and as a share of the brightness.
        dark: A target below the first value is dark, and one above the second is left as it is.
    """

    least: float = 0.8
    detail: float = 0.0045
    dark: Range = (0.3, 0.45)

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        degraded, clean = sample["degraded"], sample["clean"]
        hazy, clear = (
            cv2.resize(cv2.cvtColor(x, cv2.COLOR_RGB2GRAY), _SIZE, interpolation=cv2.INTER_AREA)
            for x in (degraded, clean)
        )
        level = cv2.blur(hazy, (7, 7)) + 1e-3
        blank = cv2.blur(np.abs(hazy - cv2.blur(hazy, (3, 3))), (7, 7)) < self.detail * level
        wide = cv2.morphologyEx(blank.view(np.uint8), cv2.MORPH_OPEN, np.ones((9, 49), np.uint8))
        if not wide[0].any():
            return {}
        _, parts = cv2.connectedComponents(wide)
        open_ = np.isin(parts, parts[0][parts[0] > 0]).astype(np.float32)
        target = cv2.blur(clear, (7, 7))
        lost = (1 - target / level).clip(1e-3)
        spared = cv2.blur(open_, (11, 11)) * (1 - (1 - self.least) / lost).clip(0)
        spared *= np.interp(target, self.dark, (1, 0))
        return dict(clean=fields.blended(degraded, clean, fields.enlarged(spared, clean)))


def _colour(rng: np.random.Generator) -> Pixels:
    tint = rng.choice([0, 0.03, 0.1, 0.4]) * rng.standard_normal(3)
    return (rng.uniform(0, 1.15) + tint).clip(0, 1)
