"""Losses on a frozen backbone's features. The backbone is in no optimiser and no checkpoint."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss, mse_loss

from foanet_plugin.errors import ConfigError, suggestion
from foanet_plugin.imagenet import ImageNetFeatures
from foanet_plugin.losses.objective import InputLoss
from foanet_plugin.registry import MODELS

BACKBONE = "timm/vgg16.tv_in1k"

_DISTANCES = dict(l1=l1_loss, mse=mse_loss)
_EARLY_LAYERS = dict(relu1_2=1 / 3, relu2_2=1 / 3, relu3_3=1 / 3)
_AECR_LAYERS = dict(relu1_1=1 / 32, relu2_1=1 / 16, relu3_1=1 / 8, relu4_1=1 / 4, relu5_1=1.0)


@MODELS.register_module()
class PerceptualLoss(nn.Module):
    """The distance between the result's features and the clean image's (Johnson et al., 2016).

    Args:
        weight: Multiplies the whole.
        layers: Each layer's weight, by name. The default is the mean of the first three blocks.
        distance: ``l1`` or ``mse``.
        backbone: A hub name or a folder; see ``ImageNetFeatures``.
        normalise: Whether to standardise images as for ImageNet.
    """

    def __init__(
        self,
        weight: float = 1.0,
        layers: Mapping[str, float] | None = None,
        distance: str = "l1",
        backbone: str = BACKBONE,
        normalise: bool = True,
    ) -> None:
        super().__init__()
        if distance not in _DISTANCES:
            raise ConfigError(f"distance is {distance!r}. {suggestion(distance, _DISTANCES)}")
        self.weight, self.distance = weight, _DISTANCES[distance]
        self.layers = dict(layers or _EARLY_LAYERS)
        self.features = ImageNetFeatures(backbone, list(self.layers), normalise)

    def forward(self, restored: Tensor, clean: Tensor) -> Tensor:
        each = zip(self.layers.values(), self.features(restored), self.features(clean), strict=True)
        return self.weight * torch.stack([w * self.distance(a, b) for w, a, b in each]).sum()


@MODELS.register_module()
class ContrastiveLoss(InputLoss):
    """AECR-Net's regularisation (Wu et al., 2021): near the clean image and far from the input.

    Each layer adds ``L1(result, clean) / (L1(result, degraded) + eps)``. The other settings are
    those of ``PerceptualLoss``.
    """

    def __init__(
        self,
        weight: float = 0.1,
        layers: Mapping[str, float] | None = None,
        backbone: str = BACKBONE,
        normalise: bool = False,
        eps: float = 1e-7,
    ) -> None:
        super().__init__()
        self.weight, self.eps, self.layers = weight, eps, dict(layers or _AECR_LAYERS)
        self.features = ImageNetFeatures(backbone, list(self.layers), normalise)

    def forward(self, restored: Tensor, degraded: Tensor, clean: Tensor) -> Tensor:
        features = (self.features(image) for image in (restored, clean, degraded))
        terms = [
            share * l1_loss(result, wanted) / (l1_loss(result, unwanted) + self.eps)
            for share, result, wanted, unwanted in zip(self.layers.values(), *features, strict=True)
        ]
        return self.weight * torch.stack(terms).sum()
