"""What lies in front of the haze, and so is the same on both sides of a pair.

A model that has met none of these takes one black pixel as proof that there is no haze.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from foanet_plugin.datasets.degradations import fields
from foanet_plugin.datasets.pairs import PairDegradation, Sample
from foanet_plugin.datasets.transforms import Range
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.registry import TRANSFORMS

SIDES = "degraded", "clean"


def _painted(sample: Sample, paint: Pixels, mask: Pixels) -> Sample:
    return {side: fields.blended(paint, sample[side], mask) for side in SIDES}


def _ink(rng: np.random.Generator) -> Pixels:
    """Mostly black or white."""
    colours = np.zeros(3), np.ones(3), np.full(3, 16 / 255), np.full(3, rng.random()), rng.random(3)
    return colours[rng.choice(5, p=[0.42, 0.33, 0.08, 0.07, 0.1])]


@TRANSFORMS.register_module()
@dataclass
class Foreground(PairDegradation):
    """A near subject with no haze: a disguised cut-out of the scene, ``size`` of each side."""

    size: Range = (0.2, 0.7)

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        clean = sample["clean"]
        height, width = size = np.array(clean.shape[:2])
        subject = _unrelated(clean, rng)
        centre = size * (rng.uniform(0.5, 1) if rng.random() < 0.8 else rng.random(), rng.random())
        turn = np.linspace(0, 2 * np.pi, 48)
        outline = np.stack([np.sin(turn), np.cos(turn)], 1)
        if rng.random() < 0.25:
            outline /= np.abs(outline).max(1, keepdims=True)  # A box.
        elif rng.random() < 0.8:
            outline *= np.exp(0.2 * fields.smooth_noise((48, 1), int(rng.integers(4, 20)), rng))
        corners = centre + outline * size * rng.uniform(*self.size, 2) / 2
        mask = np.zeros((height, width), np.uint8)
        cv2.fillPoly(mask, [corners[:, ::-1].astype(np.int32)], 255, cv2.LINE_AA)
        return _painted(sample, subject, mask / np.float32(255))


@TRANSFORMS.register_module()
@dataclass
class Borders(PairDegradation):
    """Bars, pillars, a frame or one strip, up to ``width`` of the image each."""

    width: float = 0.2

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        edges = ((1, 1, 0, 0), (0, 0, 1, 1), (1, 1, 1, 1), np.eye(4)[rng.integers(4)])
        widths = np.multiply(edges[rng.integers(4)], self.width * rng.uniform(0.15, 1) ** 2)
        down, across = (
            np.minimum(np.arange(1, n + 1) - n * before, n * (1 - after) - np.arange(n)).clip(0, 1)
            for n, (before, after) in zip(sample["clean"].shape, widths.reshape(2, 2), strict=False)
        )
        mask = 1 - np.outer(down, across).astype(np.float32)
        return _painted(sample, fields.row_of(_ink(rng), mask), mask)


@TRANSFORMS.register_module()
@dataclass
class Caption(PairDegradation):
    """A time stamp or a watermark, ``height`` of the image high: bare, outlined or on a box."""

    height: Range = (0.02, 0.08)

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        height, width = sample["clean"].shape[:2]
        text = "".join(rng.choice(list("0123456789:- ACMP"), rng.integers(4, 20)))
        rows = max(3, round(height * rng.uniform(*self.height)))
        (length, tall), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 1, 2)
        letters = np.zeros((tall + 12, length + 12), np.uint8)
        cv2.putText(letters, text, (6, tall + 4), cv2.FONT_HERSHEY_SIMPLEX, 1, 255, 2)
        size = min(width, rows * length // tall), min(height, rows)
        top = int((height - size[1]) * rng.beta(0.3, 0.3))
        left = int((width - size[0]) * rng.random())
        backing = (0 * letters, cv2.dilate(letters, np.ones((7, 7))), 0 * letters + 255)
        ink = _ink(rng) if rng.random() < 0.4 else np.ones(3)
        for shape, colour in (backing[rng.integers(3)], 1 - ink.round()), (letters, ink):
            mask = np.zeros((height, width), np.float32)
            small = cv2.resize(shape, size, interpolation=cv2.INTER_AREA)
            mask[top : top + size[1], left : left + size[0]] = small / 255
            sample = _painted(sample, fields.row_of(colour, mask), mask)
        return sample


def _unrelated(clean: Pixels, rng: np.random.Generator) -> Pixels:
    """A clear picture with the scene's texture, whose colours give nothing of the scene's away."""
    _, width = size = np.array(clean.shape[:2])
    top, left = rng.integers(size // 2 + 1) * (rng.random() < 0.6)
    part = clean[top:, left:] if rng.random() < 0.5 else clean[top:, : width - left]
    part = fields.enlarged(np.rot90(part, int(rng.integers(4))), clean)
    if rng.random() < 0.5:
        part = cv2.transform(part, np.eye(3)[rng.permutation(3)])
    low, high = np.quantile(part[::4, ::4], [0.01, 0.99]).tolist()
    part = ((part - low) / max(high - low, 0.1)).clip(0, 1) ** np.float32(rng.uniform(0.7, 1.6))
    gains = rng.uniform(0.35, 1.1) * np.exp(rng.normal(0, rng.choice([0.08, 0.3]), 3))
    return fields.recoloured(part, gains, rng.uniform(0.5, 1.5)).clip(0, 1)
