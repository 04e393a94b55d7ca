"""The metrics that a config's evaluators name. A new one is a class with a ``score`` method."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from mmengine.evaluator import BaseMetric

from foanet_plugin.errors import DataError
from foanet_plugin.jobs import threaded
from foanet_plugin.metrics import measures
from foanet_plugin.metrics.fidelity import Image
from foanet_plugin.metrics.protocol import Protocol
from foanet_plugin.registry import METRICS


class ImageMetric(measures.Measure, BaseMetric):
    """The mean of a score over images, under the class's name. ``input_<name>`` is the input's.

    After an evaluation, ``rows`` holds each image's name and scores in the first process.

    Args:
        prefix: Goes before the names, as ``<prefix>/PSNR``.
        collect_device: How processes share their rows. ``gpu`` sends them through the process
            group, on CPUs too; ``cpu`` needs a shared folder.
        crop_border: Pixels on each side that are left out.
    """

    default_prefix = ""

    def __init__(
        self, prefix: str | None = None, collect_device: str = "gpu", crop_border: int = 0
    ) -> None:
        super().__init__(crop_border, collect_device=collect_device, prefix=prefix)
        self.rows: list[tuple[str, dict[str, float]]] = []

    @BaseMetric.dataset_meta.setter
    def dataset_meta(self, facts: dict[str, Any]) -> None:
        """A loop sets this when it is built, which is before any training."""
        self._dataset_meta = facts
        self.prepare_to_score()

    def process(self, data_batch: Any, data_samples: Sequence[Mapping[str, Any]]) -> None:
        self.results.extend((sample["name"], self._scores(sample)) for sample in data_samples)

    def compute_metrics(self, results: list[tuple[str, dict[str, float]]]) -> dict[str, float]:
        self.rows = results
        return {key: fmean(scores[key] for _, scores in results) for key in results[0][1]}

    def _scores(self, sample: Mapping[str, Any]) -> dict[str, float]:
        clean, *images = (
            sample[side].permute(1, 2, 0).numpy() for side in ("clean", "restored", "degraded")
        )

        def scored(image: Image) -> float:
            return self(image, clean)

        try:
            result, untouched = threaded(scored, images)
        except ValueError as error:
            raise DataError(f"Cannot score {sample['name']}: {error}. Remove the pair.") from error
        return {self.name: result, f"input_{self.name}": untouched}


@METRICS.register_module()
class PSNR(measures.PSNR, ImageMetric):
    """The mean of ``measures.PSNR``."""


@METRICS.register_module()
class SSIM(measures.SSIM, ImageMetric):
    """The mean of ``measures.SSIM``."""


@METRICS.register_module()
class CIEDE2000(measures.CIEDE2000, ImageMetric):
    """The mean of ``measures.CIEDE2000``."""


@METRICS.register_module()
class LPIPS(measures.LPIPS, ImageMetric):
    """The mean of ``measures.LPIPS``."""


@METRICS.register_module()
class NIQE(measures.NIQE, ImageMetric):
    """The mean of ``measures.NIQE``."""


def protocol_of(metrics: Iterable[BaseMetric]) -> Protocol:
    """The protocol that an evaluator's image metrics follow."""
    return Protocol(metric for metric in metrics if isinstance(metric, ImageMetric))
