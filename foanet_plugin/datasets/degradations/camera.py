"""What a camera and its owner do to a picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from foanet_plugin.datasets.degradations import fields
from foanet_plugin.datasets.degradations.overlays import SIDES
from foanet_plugin.datasets.degradations.sky import tinted
from foanet_plugin.datasets.pairs import PairDegradation, Sample
from foanet_plugin.datasets.transforms import Range
from foanet_plugin.media.pixels import Pixels, convert
from foanet_plugin.registry import TRANSFORMS


@TRANSFORMS.register_module()
@dataclass
class Grading(PairDegradation):
    """Another exposure and white balance for both sides, so that a model keeps them.

    Args:
        exposure: A gain, drawn evenly on a logarithmic scale.
        cast: The standard deviation of a shift towards blue or amber, as a logarithm.
        saturation: A gain on the colours; below 0 counts as 0, which is black and white.
    """

    exposure: Range = (0.8, 1.15)
    cast: float = 0.04
    saturation: Range = (0.8, 1.2)

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        tint = tinted(0.1, rng.normal(0, self.cast), rng) * np.exp(rng.normal(0, self.cast / 4, 3))
        gains = np.exp(rng.uniform(*np.log(self.exposure))) * tint / tint.max()
        saturation = max(0, rng.uniform(*self.saturation))
        return {side: fields.recoloured(sample[side], gains, saturation) for side in SIDES}


@TRANSFORMS.register_module()
class Turn(PairDegradation):
    """Both sides upside down or, if they are square, on their side."""

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        height, width, _ = sample["clean"].shape
        turn = int(rng.integers(3)) if height == width else cv2.ROTATE_180
        return {side: np.atleast_3d(cv2.rotate(x, turn)) for side, x in sample.items()}


@TRANSFORMS.register_module()
@dataclass
class JPEG:
    """Compression at a ``quality`` in this range."""

    quality: tuple[int, int] = (70, 98)

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Pixels:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(*self.quality, endpoint=True))]
        data = cv2.imencode(".jpg", convert(sample["clean"], np.uint8)[..., ::-1], quality)[1]
        return convert(np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))[..., ::-1], np.float32)
