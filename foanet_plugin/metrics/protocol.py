"""Which scores to compute, and how."""

from dataclasses import asdict, dataclass
from typing import Any

from foanet_plugin.errors import ConfigError, suggestion
from foanet_plugin.metrics import colour, fidelity


@dataclass(frozen=True)
class Protocol:
    """How images are scored. A score means little without it.

    Args:
        ssim: One of ``fidelity.SSIM_VARIANTS``.
        channels: ``rgb`` or ``y``, for PSNR and SSIM.
        ciede2000: Whether to add the colour difference.
    """

    ssim: str = "gaussian"
    channels: str = "rgb"
    ciede2000: bool = False

    def __post_init__(self) -> None:
        for value, known in ((self.ssim, fidelity.SSIM_VARIANTS), (self.channels, ("rgb", "y"))):
            if value not in known:
                raise ConfigError(f"No protocol is called {value!r}. {suggestion(value, known)}")

    def planes(
        self, image: fidelity.Image, clean: fidelity.Image
    ) -> tuple[fidelity.Image, fidelity.Image]:
        """The channels that PSNR and SSIM compare."""
        return (colour.luma(image), colour.luma(clean)) if self.channels == "y" else (image, clean)

    def score(self, image: fidelity.Image, clean: fidelity.Image) -> dict[str, float]:
        """Scores by name, for float32 ``H x W x 3`` RGB in [0, 1]."""
        a, b = self.planes(image, clean)
        scores = dict(psnr=fidelity.psnr(a, b), ssim=fidelity.ssim(a, b, self.ssim))
        if self.ciede2000:
            scores["ciede2000"] = colour.ciede2000(image, clean)
        return scores

    def describe(self) -> dict[str, Any]:
        """Plain data for a results file."""
        return dict(asdict(self), ssim_definition=fidelity.SSIM_VARIANTS[self.ssim], border=0)

    def __str__(self) -> str:
        return f"{self.channels.upper()}, no border crop, {self.ssim} SSIM"
