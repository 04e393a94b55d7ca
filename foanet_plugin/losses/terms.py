"""Loss terms. Images are ``N x 3 x H x W`` in [0, 1], and every loss is a mean over images."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, l1_loss, mse_loss

from foanet_plugin.errors import ConfigError
from foanet_plugin.losses.objective import StageLoss
from foanet_plugin.registry import MODELS


def curriculum(stages: Sequence[Tensor], degraded: Tensor, clean: Tensor) -> Tensor:
    """For each stage n of N, its L1 distance to ``degraded + (n / N) * (clean - degraded)``.

    >>> dark, light = torch.zeros(1, 3, 2, 2), torch.ones(1, 3, 2, 2)
    >>> curriculum([dark, dark], dark, light)
    tensor([0.5000, 1.0000])
    """
    targets = (degraded.lerp(clean, n / len(stages)) for n in range(1, len(stages) + 1))
    return torch.stack([l1_loss(*pair) for pair in zip(stages, targets, strict=True)])


def gradient_error(restored: Tensor, clean: Tensor) -> Tensor:
    """The L1 distance between forward differences across, plus that between those down."""
    error = restored - clean
    across, down = (error.diff(dim=dim).abs() for dim in (3, 2))
    return across.sum() / max(1, across.numel()) + down.sum() / max(1, down.numel())


def rms_contrast(image: Tensor, eps: float = 1e-6) -> Tensor:
    """The standard deviation of each image's intensity; ``eps`` keeps a flat one's slope finite."""
    return (image.mean(1).flatten(1).var(1, correction=0) + eps).sqrt().mean()


def ssim(a: Tensor, b: Tensor, size: int = 11, sigma: float = 1.5) -> Tensor:
    """The default SSIM metric, with a slope. A smaller image gets a smaller window."""
    size = min(size, *a.shape[2:])
    offsets = torch.arange(size, dtype=a.dtype, device=a.device) - (size - 1) / 2
    moments = torch.cat([a, b, a * a + b * b, a * b], 1)
    count = moments.shape[1]
    window = (-offsets.square() / (2 * sigma**2)).softmax(0).expand(count, 1, 1, size)
    blurred = conv2d(conv2d(moments, window, groups=count), window.mT, groups=count)
    mean_a, mean_b, squares, product = blurred.chunk(4, 1)
    cross, power = mean_a * mean_b, mean_a.square() + mean_b.square()
    luminance = (2 * cross + 0.01**2) / (power + 0.01**2)
    return (luminance * (2 * (product - cross) + 0.03**2) / (squares - power + 0.03**2)).mean()


def _precise(image: Tensor) -> Tensor:
    """At least float32: bfloat16 has no FFT, and loses a variance to rounding."""
    return image.to(torch.promote_types(image.dtype, torch.float32))


class _Weighted(nn.Module):
    def __init__(self, weight: float = 1.0) -> None:
        super().__init__()
        self.weight = weight


@MODELS.register_module()
class CurriculumLoss(StageLoss):
    """Leads the stages from the degraded image to the clean one in equal steps."""

    def __init__(self, weight: float = 1.0, stage_weights: Sequence[float] | None = None) -> None:
        super().__init__()
        self.weight, self.stage_weights = weight, stage_weights

    def forward(self, stages: Sequence[Tensor], degraded: Tensor, clean: Tensor) -> Tensor:
        weights = self.stage_weights or [1.0] * len(stages)
        if len(weights) != len(stages):
            raise ConfigError(
                f"stage_weights has {len(weights)} values. Give one for each of the "
                f"network's {len(stages)} stages."
            )
        errors = curriculum(stages, degraded, clean)
        return (
            self.weight * torch.stack([w * e for w, e in zip(weights, errors, strict=True)]).sum()
        )


@MODELS.register_module()
class GradientLoss(_Weighted):
    """Keeps edges where the clean image has them."""

    def __init__(self, weight: float = 0.5) -> None:
        super().__init__(weight)

    def forward(self, restored: Tensor, clean: Tensor) -> Tensor:
        return self.weight * gradient_error(restored, clean)


@MODELS.register_module()
class ContrastLoss(_Weighted):
    """Rewards contrast, so its value is negative."""

    def __init__(self, weight: float = 0.05, eps: float = 1e-6) -> None:
        super().__init__(weight)
        self.eps = eps

    def forward(self, restored: Tensor, clean: Tensor) -> Tensor:
        return -self.weight * rms_contrast(restored, self.eps)


@MODELS.register_module()
class L1Loss(_Weighted):
    """The mean absolute error of the result."""

    def forward(self, restored: Tensor, clean: Tensor) -> Tensor:
        return self.weight * l1_loss(restored, clean)


@MODELS.register_module()
class MSELoss(_Weighted):
    """The mean squared error of the result."""

    def forward(self, restored: Tensor, clean: Tensor) -> Tensor:
        return self.weight * mse_loss(restored, clean)


@MODELS.register_module()
class CharbonnierLoss(_Weighted):
    """The mean of ``sqrt(error**2 + eps**2)``: L1, rounded near zero."""

    def __init__(self, weight: float = 1.0, eps: float = 1e-3) -> None:
        super().__init__(weight)
        self.eps = eps

    def forward(self, restored: Tensor, clean: Tensor) -> Tensor:
        return self.weight * ((restored - clean).square() + self.eps**2).sqrt().mean()


@MODELS.register_module()
class SSIMLoss(_Weighted):
    """One minus the structural similarity."""

    def forward(self, restored: Tensor, clean: Tensor) -> Tensor:
        with torch.autocast(restored.device.type, enabled=False):
            return self.weight * (1 - ssim(_precise(restored), _precise(clean)))


@MODELS.register_module()
class FFTLoss(_Weighted):
    """The L1 distance between the real and imaginary parts of the unscaled spectra."""

    def forward(self, restored: Tensor, clean: Tensor) -> Tensor:
        spectrum = torch.fft.fft2(_precise(restored - clean))
        return self.weight * torch.view_as_real(spectrum).abs().mean()


@MODELS.register_module()
class PSNRLoss(_Weighted):
    """Negative PSNR in decibels, levelling off at ``ceiling``. Easy and hard images count alike.

    With ``clip``, the result is judged as it is saved, within [0, 1]. A pixel that is still wrong
    after clipping keeps its slope.
    """

    def __init__(self, weight: float = 1.0, ceiling: float = 40.0, clip: bool = False) -> None:
        super().__init__(weight)
        self.floor, self.clip = 10 ** (-ceiling / 10), clip

    def forward(self, restored: Tensor, clean: Tensor) -> Tensor:
        if self.clip:
            clean = clean + (restored - restored.clamp(0, 1)).detach()
        error = (restored - clean).square().mean((1, 2, 3))
        return self.weight * 10 * (error + self.floor).log10().mean()
