"""An operation, a loss, a metric and a data set, added from outside the package."""

import csv
from pathlib import Path

import torch
from torch import Tensor, nn

from foanet_plugin.datasets import ImageFile, Pair, PairSource
from foanet_plugin.metrics.registered import Image, ImageMetric
from foanet_plugin.registry import DATASETS, METRICS, MODELS


@MODELS.register_module()
class GatedConv(nn.Module):
    """A full 3x3 convolution that gates its input. It runs beside the fused operations."""

    reach = 1  # Optional: lets huge images run in bands.

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x).sigmoid()


@MODELS.register_module()
class SpectrumLoss(nn.Module):
    """The L1 distance between Fourier transforms."""

    def __init__(self, weight: float = 0.1) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, restored: Tensor, clean: Tensor) -> Tensor:
        return self.weight * torch.fft.rfft2(restored - clean, norm="ortho").abs().mean()


@METRICS.register_module()
class WorstError(ImageMetric):
    """The largest difference in an image."""

    higher_is_better = False

    def score(self, image: Image, clean: Image) -> float:
        return float(abs(image - clean).max())


@DATASETS.register_module()
class ListedPairs(PairSource):
    """Pairs from a CSV file with the columns degraded, clean and scene."""

    def __init__(self, table: str) -> None:
        self.table = table

    def pairs(self, data_root: Path) -> list[Pair]:
        with (data_root / self.table).open(encoding="utf-8-sig", newline="") as file:
            return [
                Pair(
                    name=Path(row["degraded"]).stem,
                    scene=row["scene"],
                    clean=ImageFile(data_root / row["clean"]),
                    degraded=ImageFile(data_root / row["degraded"]),
                )
                for row in csv.DictReader(file)
            ]
