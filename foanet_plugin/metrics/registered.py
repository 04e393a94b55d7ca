"""The metrics that a config's evaluators name. A new one is a class with a ``score`` method."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from mmengine.evaluator import BaseMetric

from foanet_plugin.errors import DataError
from foanet_plugin.jobs import threaded
from foanet_plugin.metrics import colour, fidelity
from foanet_plugin.metrics.fidelity import Image
from foanet_plugin.metrics.protocol import Protocol
from foanet_plugin.registry import METRICS


class ImageMetric(BaseMetric):
    """The mean of a score over images, under the class's name. ``input_<name>`` is the input's.

    After an evaluation, ``rows`` holds each image's name and scores in the first process.

    Args:
        prefix: Goes before the names, as ``<prefix>/PSNR``.
        collect_device: How processes share their rows. ``gpu`` sends them through the process
            group, on CPUs too; ``cpu`` needs a shared folder.
    """

    default_prefix = ""

    def __init__(self, prefix: str | None = None, collect_device: str = "gpu") -> None:
        super().__init__(collect_device, prefix)
        self.rows: list[tuple[str, dict[str, float]]] = []

    def score(self, image: Image, clean: Image) -> float:
        """One image's score. Both are float32 ``H x W x 3`` RGB in [0, 1]."""
        raise NotImplementedError

    def process(self, data_batch: Any, data_samples: Sequence[Mapping[str, Any]]) -> None:
        self.results.extend((sample["name"], self._scores(sample)) for sample in data_samples)

    def compute_metrics(self, results: list[tuple[str, dict[str, float]]]) -> dict[str, float]:
        self.rows = results
        return {key: fmean(scores[key] for _, scores in results) for key in results[0][1]}

    def _scores(self, sample: Mapping[str, Any]) -> dict[str, float]:
        clean, *images = (
            sample[side].permute(1, 2, 0).numpy() for side in ("clean", "restored", "degraded")
        )
        try:
            result, untouched = threaded(lambda image: float(self.score(image, clean)), images)
        except ValueError as error:
            raise DataError(f"Cannot score {sample['name']}: {error}. Remove the pair.") from error
        name = type(self).__name__
        return {name: result, f"input_{name}": untouched}


@METRICS.register_module()
class PSNR(ImageMetric):
    """Peak signal-to-noise ratio in decibels, on the ``rgb`` channels or on luma, ``y``."""

    def __init__(self, channels: str = "rgb", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.protocol = Protocol(channels=channels)

    def score(self, image: Image, clean: Image) -> float:
        return fidelity.psnr(*self.protocol.planes(image, clean))


@METRICS.register_module()
class SSIM(ImageMetric):
    """Structural similarity, in one of ``fidelity.SSIM_VARIANTS``, on ``rgb`` or ``y``."""

    def __init__(self, variant: str = "gaussian", channels: str = "rgb", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.protocol = Protocol(variant, channels)

    def score(self, image: Image, clean: Image) -> float:
        return fidelity.ssim(*self.protocol.planes(image, clean), self.protocol.ssim)


@METRICS.register_module()
class CIEDE2000(ImageMetric):
    """The mean colour difference; lower is better."""

    def score(self, image: Image, clean: Image) -> float:
        return colour.ciede2000(image, clean)


def protocol_of(metrics: Iterable[BaseMetric]) -> Protocol:
    """The protocol that an evaluator's first PSNR and SSIM follow."""
    first = {type(metric): metric for metric in reversed(list(metrics))}
    psnr, ssim = (first[kind].protocol if kind in first else None for kind in (PSNR, SSIM))
    either = psnr or ssim or Protocol()
    return Protocol((ssim or either).ssim, either.channels, CIEDE2000 in first)
