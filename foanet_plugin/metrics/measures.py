"""Each score with its settings. PyTorch is imported only by one that needs it."""

import threading
from functools import cache
from typing import Any

import numpy as np

from foanet_plugin.errors import ConfigError, suggestion
from foanet_plugin.metrics import colour, fidelity, niqe
from foanet_plugin.metrics.fidelity import Image

_one_at_a_time = threading.Lock()  # For work that has threads of its own, or much memory.


class Measure:
    """One score of an image, under the class's name.

    Args:
        crop_border: Pixels on each side that are left out.

    Attributes:
        higher_is_better: Which way a comparison ranks it. With None it is not ranked.
        needs_clean: If not, it also scores images that have no ground truth.
        decimals: How a table shows it.
    """

    higher_is_better: bool | None = None
    needs_clean, decimals = True, 4

    def __init__(self, crop_border: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(crop_border, int) or crop_border < 0:
            raise ConfigError(f"crop_border is {crop_border!r}. Use a whole number from 0.")
        self.crop_border = crop_border

    @property
    def name(self) -> str:
        """Such as ``PSNR``."""
        return type(self).__name__

    @property
    def convention(self) -> str:
        """What a reader must know to compare this score with another paper's."""
        return ""

    def prepare_to_score(self) -> None:
        """Load what ``score`` needs, so that anything missing shows before a long run."""

    def score(self, image: Image, clean: Image) -> float:
        """One image's score. Both are float32 ``H x W x 3`` RGB in [0, 1]."""
        raise NotImplementedError

    def __call__(self, image: Image, clean: Image) -> float:
        if border := self.crop_border:
            if 2 * border >= min(image.shape[:2]):
                raise ValueError(f"a crop_border of {border} leaves nothing")
            inside = np.s_[border:-border, border:-border]
            image, clean = (np.ascontiguousarray(x[inside]) for x in (image, clean))
        return float(self.score(image, clean))


class _OnChannels(Measure):
    higher_is_better = True

    def __init__(self, channels: str = "rgb", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.channels = _one_of(channels, ("rgb", "y"))

    def _planes(self, image: Image, clean: Image) -> tuple[Image, Image]:
        return (colour.luma(image), colour.luma(clean)) if self.channels == "y" else (image, clean)


class PSNR(_OnChannels):
    """Peak signal-to-noise ratio in decibels, on the ``rgb`` channels or on luma, ``y``."""

    decimals = 2

    def score(self, image: Image, clean: Image) -> float:
        return fidelity.psnr(*self._planes(image, clean))


class SSIM(_OnChannels):
    """Structural similarity, in one of ``fidelity.SSIM_VARIANTS``, on ``rgb`` or ``y``."""

    def __init__(self, variant: str = "gaussian", channels: str = "rgb", **kwargs: Any) -> None:
        super().__init__(channels, **kwargs)
        self.variant = _one_of(variant, fidelity.SSIM_VARIANTS)

    @property
    def convention(self) -> str:
        return f"{self.variant} SSIM"

    def score(self, image: Image, clean: Image) -> float:
        return fidelity.ssim(*self._planes(image, clean), self.variant)


class CIEDE2000(Measure):
    """The mean colour difference."""

    higher_is_better, decimals = False, 2

    def score(self, image: Image, clean: Image) -> float:
        return colour.ciede2000(image, clean)


class LPIPS(Measure):
    """Learned perceptual distance, on a VGG-16 or AlexNet from the hub or from a folder."""

    higher_is_better = False

    def __init__(self, backbone: str = "timm/vgg16.tv_in1k", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.backbone = backbone

    @property
    def convention(self) -> str:
        return f"LPIPS 0.1 on {self.backbone}"

    def prepare_to_score(self) -> None:
        _distance(self.backbone)

    def score(self, image: Image, clean: Image) -> float:
        with _one_at_a_time:
            return _distance(self.backbone)(image, clean)


class NIQE(Measure):
    """Distance from the statistics of pristine photographs (Mittal et al., 2013)."""

    higher_is_better, needs_clean, decimals = False, False, 3

    @property
    def convention(self) -> str:
        return "NIQE on Y"

    def prepare_to_score(self) -> None:
        niqe.pristine()

    def score(self, image: Image, clean: Image) -> float:
        return niqe.niqe(image)


BUILT_IN = {kind.__name__: kind for kind in (PSNR, SSIM, CIEDE2000, LPIPS, NIQE)}


@cache
def _distance(backbone: str) -> Any:
    from foanet_plugin.metrics.learned import PerceptualDistance

    return PerceptualDistance(backbone)


def _one_of(value: str, known: Any) -> str:
    if value not in known:
        raise ConfigError(f"No protocol is called {value!r}. {suggestion(value, known)}")
    return value
