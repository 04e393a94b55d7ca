"""The classical baseline, which needs no weights."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from foanet_plugin.registry import MODELS


def dark_channel(image: Tensor, patch: int) -> Tensor:
    """The least value over the channels and a square patch: ``N x 1 x H x W``."""
    brightest = -image.amin(1, keepdim=True)
    for size, padding in (((patch, 1), (patch // 2, 0)), ((1, patch), (0, patch // 2))):
        brightest = functional.max_pool2d(brightest, size, 1, padding)
    return -brightest


def box_mean(x: Tensor, radius: int) -> Tensor:
    """The mean over a square, of the pixels that lie in the image."""
    x = functional.avg_pool2d(x, (2 * radius + 1, 1), 1, (radius, 0), count_include_pad=False)
    return functional.avg_pool2d(x, (1, 2 * radius + 1), 1, (0, radius), count_include_pad=False)


def guided_coefficients[T: (Tensor, np.ndarray)](
    guide: T, target: T, mean: Callable[[T], T], eps: float
) -> tuple[T, T]:
    """The guided filter's ``a`` and ``b``, for a local ``mean``. It gives ``a * guide + b``."""
    guide_mean, target_mean = mean(guide), mean(target)
    covariance = mean(guide * target) - guide_mean * target_mean
    a = covariance / (mean(guide * guide) - guide_mean * guide_mean + eps)
    return mean(a), mean(target_mean - a * guide_mean)


@MODELS.register_module()
class DarkChannelPrior(nn.Module):
    """He, Sun and Tang's dehazing (2009), with a guided filter on the transmission.

    Args:
        patch: Odd side of the dark channel's window.
        removal: The share of the haze to remove.
        floor: The least transmission.
        radius: Of the guided filter.
        eps: The guided filter's regularisation.
        max_side: Larger images are estimated at this size.
    """

    task, strategy, size_multiple = "dehaze", "whole", 1

    def __init__(
        self,
        patch: int = 15,
        removal: float = 0.95,
        floor: float = 0.1,
        radius: int = 40,
        eps: float = 1e-3,
        max_side: int = 640,
    ) -> None:
        super().__init__()
        self.patch, self.removal, self.floor = patch, removal, floor
        self.radius, self.eps, self.max_side = radius, eps, max_side

    def forward(self, image: Tensor) -> Tensor:
        size = image.shape[2:]
        scale = min(1.0, self.max_side / max(size))
        small = functional.interpolate(image, [max(1, round(n * scale)) for n in size], mode="area")
        dark = dark_channel(small, self.patch).flatten(2)
        haziest = dark.topk(max(1, dark.shape[2] // 1000)).indices.expand(-1, 3, -1)
        airlight = small.flatten(2).gather(2, haziest).mean(2).clamp(min=1e-3)[:, :, None, None]
        rough = 1 - self.removal * dark_channel(small / airlight, self.patch)
        mean = partial(box_mean, radius=self.radius)
        fit = torch.cat(guided_coefficients(small.mean(1, keepdim=True), rough, mean, self.eps), 1)
        a, b = functional.interpolate(fit, size, mode="bilinear").split(1, 1)
        transmission = (a * image.mean(1, keepdim=True) + b).clamp(self.floor, 1)
        return (image - airlight) / transmission + airlight
