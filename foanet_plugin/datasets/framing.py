"""Samples for a network that both judges a whole picture and works on its pixels."""

from dataclasses import dataclass

import numpy as np

from foanet_plugin.datasets.pairs import Sample
from foanet_plugin.datasets.transforms import RandomView
from foanet_plugin.registry import TRANSFORMS


@TRANSFORMS.register_module()
@dataclass
class ViewOrCrop(RandomView):
    """A view of most of the image or, with a chance of ``crop``, a real pair's own pixels.

    Views teach exposure, but reducing removes real noise, which crops keep. A photograph that is
    yet to be degraded gets its noise afterwards, so it is always viewed.
    """

    crop: float = 0.5

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        spare = np.array(sample["clean"].shape[:2]) - self.size
        if "degraded" not in sample or spare.min() < 0 or rng.random() >= self.crop:
            return super().__call__(sample, rng)
        top, left = rng.integers(spare + 1)
        return {s: x[top : top + self.size, left : left + self.size] for s, x in sample.items()}
