"""Runs the paper's FOANet on a huge image, band by band, with the whole image's result.

Ordinary tiles would each get their own attention. Here every stage finishes on all bands before
the next begins, so attention sees the true means. Only the features and the state are kept whole.
As many bands as memory allows also keep their filtered features, as a whole pass does.
"""

from collections.abc import Iterator
from inspect import signature
from itertools import accumulate
from typing import Any, NamedTuple

from torch import Tensor

from foanet_plugin.errors import MediaError
from foanet_plugin.inference.device import free_memory
from foanet_plugin.networks.contract import speaks_for_forward
from foanet_plugin.networks.foa import spatial_mean
from foanet_plugin.networks.padding import round_up

_BAND_PIXELS = 250_000  # Larger bands are no quicker.


class Plan(NamedTuple):
    """The most pixels in a band, the multiple at which its rows start, and the bytes to keep."""

    pixels: int
    multiple: int
    kept: float


def can_band(network: Any) -> bool:
    """Whether its backbone and block state their reach, and the block can take single steps."""
    reaches = getattr(network.backbone, "reach", None), getattr(network.block, "reach", None)
    return None not in reaches and speaks_for_forward(network.block, "step")


def banded_stages(network: Any, plan: Plan, image: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Each stage's state and attention, for one image. The state is overwritten by the next."""
    _, _, height, width = image.shape
    needed, free = 2 * 4 * network.channels * height * width, free_memory(image.device)
    if needed > free:
        raise MediaError(
            f"A {width}x{height} image needs {needed / 1e9:.1f} GB with this network, and "
            f"{free / 1e9:.1f} GB is free. Reduce the image, or use a real-time model."
        )
    features = image.new_empty(1, height, width, network.channels).permute(0, 3, 1, 2)
    for band, wide, inner in _bands(height, width, network.backbone.reach, plan):
        features[:, :, band] = network.backbone(image[:, :, wide])[:, :, inner]
    state, features_mean = features.clone(), spatial_mean(features)
    block, bands = network.block, list(_bands(height, width, network.block.reach, plan))
    kept = _kept_terms(block, [features[:, :, wide] for _, wide, _ in bands], plan.kept - needed)
    for _ in range(network.stages):
        attention = block.attend(features_mean, spatial_mean(state))
        waiting: list[tuple[slice, Tensor]] = []
        for (band, wide, inner), terms in zip(bands, kept, strict=True):
            result = block.step(features[:, :, wide], state[:, :, wide], attention, *terms)
            _write(state, waiting)  # One band late, as this band has read that one's old rows.
            waiting.append((band, result[:, :, inner]))
        _write(state, waiting)
        yield state, attention


def _kept_terms(block: Any, bands: list[Tensor], room: float) -> list[list[Any]]:
    """For each band, its terms if they fit, as further arguments of ``step``."""
    if not speaks_for_forward(block, "terms") or "terms" not in signature(block.step).parameters:
        return [[] for _ in bands]
    totals = accumulate(features.nbytes * len(block.operations) for features in bands)
    return [[block.terms(x)] if n < room else [] for x, n in zip(bands, totals, strict=True)]


def _write(state: Tensor, waiting: list[tuple[slice, Tensor]]) -> None:
    while waiting:
        band, rows = waiting.pop()
        state[:, :, band] = rows


def _bands(height: int, width: int, reach: int, plan: Plan) -> Iterator[tuple[slice, slice, slice]]:
    """A band's rows, those rows with their margin, and where the first lie in the second."""
    reach = round_up(reach, plan.multiple)
    rows = round_up(max(min(plan.pixels, _BAND_PIXELS) // width, 4 * reach, 1), plan.multiple)
    for top in range(0, height, rows):
        first = max(0, top - reach)
        inner = slice(top - first, min(top + rows, height) - first)
        yield slice(top, top + rows), slice(first, top + rows + reach), inner


def restore_in_bands(network: Any, plan: Plan, image: Tensor) -> Tensor:
    """What ``network(image)`` gives."""
    *_, (state, _) = banded_stages(network, plan, image)
    return network.render(image, state)
