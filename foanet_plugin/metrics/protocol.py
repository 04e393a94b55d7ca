"""Which scores to compute, and how."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from foanet_plugin.errors import ConfigError
from foanet_plugin.metrics import fidelity, measures
from foanet_plugin.metrics.measures import BUILT_IN, Measure
from foanet_plugin.registry import METRICS

USUAL = (dict(type="PSNR"), dict(type="SSIM"))
WITHOUT_CLEAN = (dict(type="NIQE"),)


@dataclass(frozen=True)
class Choices:
    """What a command line changes in a list of metrics. None leaves a setting as it is."""

    metrics: Sequence[str] = ()
    ssim: str | None = None
    channels: str | None = None
    crop_border: int | None = None
    backbone: str | None = None

    def applied_to(self, configs: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """The metrics' configs, with those that are named added under the first one's prefix.

        >>> Choices(["niqe"], channels="y").applied_to([dict(type="PSNR")])
        [{'type': 'PSNR', 'channels': 'y'}, {'type': 'NIQE'}]
        """
        changed = [dict(cfg) for cfg in configs]
        shared = {k: v for cfg in changed[:1] for k, v in cfg.items() if k == "prefix"}
        for name in (name.upper() if name.upper() in BUILT_IN else name for name in self.metrics):
            if all(cfg.get("type") != name for cfg in changed):
                changed.append(dict(type=name, **shared))
        own = dict(
            PSNR=dict(channels=self.channels),
            SSIM=dict(channels=self.channels, variant=self.ssim),
            LPIPS=dict(backbone=self.backbone),
        )
        for cfg in changed:
            settings = dict(own.get(cfg.get("type", ""), {}), crop_border=self.crop_border)
            cfg.update({key: value for key, value in settings.items() if value is not None})
        return changed


@dataclass(init=False, eq=False)
class Protocol:
    """How images are scored; a score means little without it. The default is PSNR and SSIM.

    The fields follow the first PSNR and SSIM. The cards of a run's best weights hold a digest of
    them, so a further field would make a resumed run forget its best score.
    """

    ssim: str
    channels: str
    ciede2000: bool

    def __init__(self, metrics: Iterable[Measure] | None = None) -> None:
        self.metrics = [measures.PSNR(), measures.SSIM()] if metrics is None else list(metrics)
        first = {metric.name: metric for metric in reversed(self.metrics)}
        self.ssim = getattr(first.get("SSIM"), "variant", "gaussian")
        self.channels = getattr(first.get("PSNR") or first.get("SSIM"), "channels", "rgb")
        self.ciede2000 = "CIEDE2000" in first

    @classmethod
    def of(cls, configs: Iterable[Mapping[str, Any]], has_clean: bool = True) -> Protocol:
        """Build metrics that are ready to score, for use outside a Runner."""
        metrics = [_built(cfg) for cfg in configs]
        names = [metric.name for metric in metrics]
        for metric in metrics:
            if names.count(metric.name) > 1:
                raise ConfigError(f"{metric.name} is among the metrics twice. Keep one.")
            if metric.needs_clean and not has_clean:
                raise ConfigError(f"{metric.name} needs ground truth. Give the clean images too.")
            metric.prepare_to_score()
        return cls(metrics)

    def score(self, image: fidelity.Image, clean: fidelity.Image) -> dict[str, float]:
        """Scores by lower-case name, for float32 ``H x W x 3`` RGB in [0, 1]."""
        return {metric.name.lower(): metric(image, clean) for metric in self.metrics}

    def describe(self) -> dict[str, Any]:
        """Plain data for a results file."""
        return dict(
            asdict(self),
            ssim_definition=fidelity.SSIM_VARIANTS[self.ssim],
            border=self._border,
            summary=str(self),
        )

    @property
    def _border(self) -> int:
        return self.metrics[0].crop_border if self.metrics else 0

    def __str__(self) -> str:
        border = self._border
        parts = [self.channels.upper()] * any(hasattr(each, "channels") for each in self.metrics)
        parts.append(f"{border}-pixel border crop" if border else "no border crop")
        for metric in self.metrics:
            parts.append(metric.convention)
            if (channels := getattr(metric, "channels", self.channels)) != self.channels:
                parts.append(f"{metric.name} on {channels.upper()}")
            if metric.crop_border != border:
                parts.append(f"a border of {metric.crop_border} for {metric.name}")
        return ", ".join(filter(None, parts))


def _built(cfg: Mapping[str, Any]) -> Measure:
    """The registry imports PyTorch, which takes longer than scoring a few images."""
    settings = {k: v for k, v in cfg.items() if k not in ("type", "prefix", "collect_device")}
    metric = BUILT_IN[cfg["type"]](**settings) if cfg["type"] in BUILT_IN else METRICS.build(cfg)
    if not isinstance(metric, Measure):
        raise ConfigError(f"{cfg['type']} is no ImageMetric, so only 'foanet test' can use it.")
    return metric


def of_input(name: str) -> str:
    """The name of the untouched input's score: ``indoor/input_PSNR`` for ``indoor/PSNR``."""
    return "{}{}input_{}".format(*name.rpartition("/"))
