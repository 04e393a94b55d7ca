"""The ways to run a PyTorch network on a frame. What the network states chooses one."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import ceil, isqrt
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from foanet_plugin.inference import bands, blending
from foanet_plugin.inference.by_maps import ByMaps
from foanet_plugin.inference.device import default_budget, free_memory, is_out_of_memory
from foanet_plugin.inference.exact_tiles import exact_tiles
from foanet_plugin.inference.frames import (
    Frame,
    Strategy,
    Traced,
    finite,
    on_host,
    placed_like,
    too_large,
    within_memory,
)
from foanet_plugin.inference.in_turn import InTurn
from foanet_plugin.inference.probing import Fitted
from foanet_plugin.inference.steadying import CELLS, Steadier
from foanet_plugin.inference.tensors import to_batch, to_frame
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.media.planes import Planes
from foanet_plugin.networks.contract import contract_of, speaks_for_forward
from foanet_plugin.networks.correction import apply_correction
from foanet_plugin.networks.openmp import one_thread
from foanet_plugin.networks.padding import call_padded, mirrored
from foanet_plugin.networks.view import area_resize

_LEAST_PART = 128 * 128  # No budget asks for smaller parts than this,
_LAST_PART = 16 * 16  # though running out of memory does, down to this.
_KEPT_BYTES = 4.5e9
_MAPS_BYTES = 128  # For each pixel, of ``apply_correction``.


class Whole(Strategy):
    """One pass over the whole frame, however large."""

    def __init__(self, network: nn.Module, device: torch.device, memory: float | None) -> None:
        self.network: Any = network
        self.fitted, self.device = Fitted(network, device), device
        self.memory, self.budget = memory, memory or default_budget(device)

    def restore(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        with within_memory(frame):
            return self._whole(frame, strength, steadier)

    def trace(self, frame: Frame) -> Traced:
        if not speaks_for_forward(self.network, "trace"):
            return super().trace(frame)
        images, attention = self.network.trace(self._padded(frame))
        frames = [self._cut(image, frame) for image in images]
        return Traced(frames, attention[0].float().cpu().numpy())

    def _whole(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        image = to_batch(frame, self.device)
        return to_frame(_adjusted(image, self.fitted(image), strength, steadier), frame)

    def _padded(self, frame: Frame) -> Tensor:
        return mirrored(to_batch(frame, self.device), self._size(frame))

    def _size(self, frame: Frame) -> tuple[int, int]:
        return self.fitted.size_for(*frame.shape[:2])

    def _cut(self, stage: Tensor, frame: Frame) -> Frame:
        """A padded stage of any scale, as a frame."""
        if stage.shape[2:] != self._size(frame):
            stage = interpolate(stage, self._size(frame), mode="bilinear")
        return to_frame(stage[:, :, : frame.shape[0], : frame.shape[1]], frame)


class _Budgeted(Whole):
    """Whole within the budget and in parts above it, with smaller parts if memory runs out."""

    _limit: float = np.inf  # The most pixels at once, as learnt from running out.

    def restore(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        if self.fitted.contract.reach is not None:  # It has no frame-wide estimate to steady.
            steadier = None
        settings = frame, strength, steadier
        return self._fit(frame, partial(self._whole, *settings), partial(self._parts, *settings))

    def trace(self, frame: Frame) -> Traced:
        return self._fit(frame, partial(super().trace, frame), partial(self._trace_parts, frame))

    def _parts(self, frame: Frame, strength: float, steadier: Steadier | None, most: int) -> Frame:
        raise NotImplementedError

    def _trace_parts(self, frame: Frame, most: int) -> Traced:
        return Strategy.trace(self, frame)

    def _fits(self, frame: Frame, most: int) -> bool:
        return frame.shape[0] * frame.shape[1] <= most

    def _fit[T](self, frame: Frame, whole: Callable[[], T], parts: Callable[[int], T]) -> T:
        most = frame.shape[0] * frame.shape[1]
        if most > _LEAST_PART and not self.fitted.contract.fixed_size:
            most = min(most, max(int(self.budget / self.fitted.pixel_bytes), _LEAST_PART))
        while True:
            most = int(min(most, self._limit))
            try:
                return whole() if self._fits(frame, most) else parts(most)
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
                if most < 2 * _LAST_PART:
                    self._limit = np.inf  # Small parts did not help, so the next frame starts anew.
                    raise too_large(frame) from error
            self._limit = most // 2  # Out here, the failed pass's tensors have been let go.


class Tiled(_Budgeted):
    """Overlapping tiles: exact if the network states its reach, and blended otherwise."""

    def _fits(self, frame: Frame, most: int) -> bool:
        if fixed := self.fitted.contract.fixed_size:
            return frame.shape[0] <= fixed[0] and frame.shape[1] <= fixed[1]
        return super()._fits(frame, most)

    def _parts(self, frame: Frame, strength: float, steadier: Steadier | None, most: int) -> Frame:
        contract, rgb = self.fitted.contract, on_host(frame)
        if contract.fixed_size:
            layout = blending.fixed_tiles(contract.fixed_size)
        elif contract.reach is None:
            layout = blending.plan_tiles(rgb.shape[:2], most, self.fitted.multiple)
        else:
            return placed_like(self._exactly(rgb, strength, most, contract.reach), frame)
        strips = blending.restored_strips(self._tile, rgb, layout)
        out, top = np.empty(rgb.shape, rgb.dtype), 0
        for strip in [np.concatenate(list(strips))] if steadier else strips:
            rows, top = slice(top, top + len(strip)), top + len(strip)
            image, result = to_batch(rgb[rows], self.device), to_batch(strip, self.device)
            out[rows] = to_frame(_adjusted(image, result, strength, steadier), rgb)
        return placed_like(out, frame)

    def _exactly(self, rgb: Pixels, strength: float, most: int, reach: int) -> Pixels:
        """Well under the budget, since small exact tiles lose nothing but their margins."""
        out, (height, width) = np.empty(rgb.shape, rgb.dtype), rgb.shape[:2]
        side = max(isqrt(most // 2) - 2 * reach, 2 * reach, self.fitted.multiple)
        count = ceil(height * width / side**2)
        for tile in exact_tiles((height, width), count, self.fitted.multiple, reach):
            out[tile.kept] = self._whole(rgb[tile.seen], strength, None)[tile.within]
        return out

    def _tile(self, rgb: Pixels) -> Pixels:
        return self.fitted(to_batch(rgb, self.device))[0].permute(1, 2, 0).float().cpu().numpy()


class Banded(_Budgeted):
    """Stage by stage in bands, with the whole image's attention and so its result."""

    def _parts(self, frame: Frame, strength: float, steadier: Steadier | None, most: int) -> Frame:
        image = to_batch(frame, self.device)
        restore = partial(bands.restore_in_bands, self.network, self._plan(most))
        result = call_padded(restore, image, self._size(frame))
        return to_frame(_adjusted(image, result, strength, steadier), frame)

    def _trace_parts(self, frame: Frame, most: int) -> Traced:
        image, frames, weights = self._padded(frame), [], []
        for state, attention in bands.banded_stages(self.network, self._plan(most), image):
            frames.append(self._cut(self.network.render(image, state), frame))
            weights.append(attention[0])
        return Traced(frames, torch.stack(weights).cpu().numpy())

    def _plan(self, most: int) -> bands.Plan:
        """Keeping more changes no result, so without a stated budget it follows what is free."""
        kept = self.memory or min(_KEPT_BYTES, free_memory(self.device) / 3)
        kept = kept if self._limit == np.inf else 0
        return bands.Plan(most // 2, self.fitted.multiple, kept)  # The whole state takes room too.


class ByMapsInTorch(ByMaps, Whole):
    """On a GPU, the full-size steps run there too, while they fit the budget."""

    def __init__(self, network: Any, device: torch.device, memory: float | None) -> None:
        Whole.__init__(self, network, device, memory)
        stated = getattr(network, "skips_borders", False), getattr(network, "passes", 1)
        ByMaps.__init__(self, self._estimate, network.thumbnail_side, *stated)

    def with_operators(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        """Every step on the network's device. Only a steadier works on the host."""
        image = to_batch(frame, self.device)
        small = area_resize(image, self.side)
        if steadier:
            maps = placed_like(self._maps(on_host(small), strength, steadier), small)
        else:
            maps = strength * self.network.estimate(small).float()
        return to_frame(apply_correction(image, maps, self.passes), frame)

    def _inside(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        fits = frame.shape[0] * frame.shape[1] * _MAPS_BYTES <= self.budget
        if self.device.type != "cpu" and fits and not isinstance(frame, Planes):
            with suppress(torch.OutOfMemoryError):
                return self.with_operators(frame, strength, steadier)
        return super()._inside(frame, strength, steadier)

    def _estimate(self, thumbnail: Pixels) -> Pixels:
        with one_thread():  # Hundreds of tiny steps, at each of which threads would wait.
            return on_host(self.network.estimate(torch.tensor(thumbnail).to(self.device)).float())

    def _size(self, frame: Frame) -> tuple[int, int]:
        return frame.shape[0], frame.shape[1]


def strategy_for(network: Any, device: torch.device, memory: float | None) -> Strategy:
    """The strategy that the network states. Bands need reaches, and give way to tiles without."""
    name = contract_of(network).strategy
    if name == "cascade":
        return InTurn([strategy_for(part, device, memory) for part in network.networks.values()])
    if name == "banded" and not bands.can_band(network):
        name = "tiled"
    kinds = dict(whole=Whole, tiled=Tiled, banded=Banded, maps=ByMapsInTorch)
    return kinds[name](network, device, memory)


def _adjusted(image: Tensor, result: Tensor, strength: float, steadier: Steadier | None) -> Tensor:
    """The result, with its change steadied over time and scaled."""
    result = result.float()
    if steadier:
        small, change = (adaptive_avg_pool2d(x, CELLS) for x in (image, finite(result) - image))
        shift = placed_like(steadier(on_host(small), on_host(change)), change) - change
        result = result + interpolate(shift, image.shape[2:], mode="bilinear")
    return result if strength == 1 else image.lerp(result, strength)
