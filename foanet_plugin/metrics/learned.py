"""LPIPS (Zhang et al., 2018), version 0.1."""

from itertools import product

import torch
from torch import Tensor

from foanet_plugin.errors import WeightsError, carried_file
from foanet_plugin.imagenet import ImageNetFeatures
from foanet_plugin.metrics.fidelity import Image
from foanet_plugin.pth import read_checkpoint

_LAYERS = dict(vgg=["relu1_2", "relu2_2", "relu3_3", "relu4_3", "relu5_3"])
_LAYERS["alex"] = ["relu1_1", "relu2_1", "relu3_1", "relu3_2", "relu3_3"]
_MODELS = "functional/image/lpips_models"
_LEAST_SIDE = dict(vgg=16, alex=31)
# VGG works in tiles, to bound the memory. Both are multiples of its coarsest stride, and the margin
# covers all that its last layer sees, so the score is that of the whole image.
_TILE, _MARGIN = 1024, 96


class PerceptualDistance:
    """The distance between two float32 ``H x W x 3`` RGB images in [0, 1], on a GPU if any.

    The authors' weights for each channel come with TorchMetrics, whose own LPIPS is not used: it
    takes its backbone only from torchvision's server.
    """

    def __init__(self, backbone: str) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.features = ImageNetFeatures(backbone).to(self.device)
        self.kind = "alex" if self.features.is_alexnet else "vgg"
        if self.features.layers != _LAYERS[self.kind]:
            raise WeightsError(f"LPIPS is not calibrated for {backbone}. Give a VGG-16 or AlexNet.")
        path = carried_file("torchmetrics", f"{_MODELS}/{self.kind}.pth", "metrics")
        state = read_checkpoint(path)
        self.weights = [state[f"lin{n}.model.1.weight"][0].to(self.device) for n in range(5)]

    @torch.no_grad()
    def __call__(self, image: Image, clean: Image) -> float:
        height, width, _ = image.shape
        if min(height, width) < (least := _LEAST_SIDE[self.kind]):
            raise ValueError(f"LPIPS needs at least {least}x{least} pixels")
        tile = _TILE if self.kind == "vgg" else max(height, width)
        sums, counts = [0.0] * 5, [0] * 5
        for top, left in product(range(0, height, tile), range(0, width, tile)):
            y, x = min(top, _MARGIN), min(left, _MARGIN)
            window = slice(top - y, top + tile + _MARGIN), slice(left - x, left + tile + _MARGIN)
            for n, full in enumerate(self._maps(image[window], clean[window])):
                own = full[y >> n :, x >> n :][: tile >> n, : tile >> n]
                sums[n], counts[n] = sums[n] + float(own.sum()), counts[n] + own.numel()
        return sum(total / count for total, count in zip(sums, counts, strict=True))

    def _maps(self, *images: Image) -> list[Tensor]:
        batches = (torch.tensor(x, device=self.device).permute(2, 0, 1)[None] for x in images)
        a, b = ([_unit(x[0]) for x in self.features(batch)] for batch in batches)
        return [
            (x - y).square_().mul_(w).sum(0) for x, y, w in zip(a, b, self.weights, strict=True)
        ]


def _unit(features: Tensor) -> Tensor:
    return features.div_(features.square().sum(0).sqrt() + 1e-10)
