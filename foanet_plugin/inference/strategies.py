"""The ways to run a network on a frame. What the network states chooses one."""

from collections import deque
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from foanet_plugin.errors import MediaError
from foanet_plugin.inference import bands, blending, maps
from foanet_plugin.inference.borders import inside_borders
from foanet_plugin.inference.device import is_out_of_memory
from foanet_plugin.inference.probing import Fitted
from foanet_plugin.inference.steadying import Steadier
from foanet_plugin.inference.tensors import (
    Frame,
    finite,
    on_host,
    placed_like,
    to_batch,
    to_frame,
)
from foanet_plugin.media.pixels import Pixels, convert
from foanet_plugin.networks.contract import contract_of, speaks_for_forward
from foanet_plugin.networks.correction import apply_correction
from foanet_plugin.networks.openmp import one_thread
from foanet_plugin.networks.padding import call_padded, mirrored
from foanet_plugin.networks.view import area_resize

T = TypeVar("T")

_LEAST_PART = 128 * 128  # No budget asks for smaller parts than this,
_LAST_PART = 16 * 16  # though running out of memory does, down to this.
_MAPS_BYTES = 128  # For each pixel, of ``apply_correction``.


class Traced(NamedTuple):
    """One frame's stages, and ``stages x operations`` attention."""

    frames: list[Frame]
    attention: Pixels


class Whole:
    """One pass over the whole frame, however large."""

    #: Whether a call takes so little memory that several may run side by side.
    is_light = False

    def __init__(self, network: nn.Module, device: torch.device, budget: float) -> None:
        self.network: Any = network
        self.fitted, self.device, self.budget = Fitted(network, device), device, budget

    def restore(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        """The restored frame, in the same form."""
        try:
            return self._whole(frame, strength, steadier)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            raise _too_large(frame) from error

    def trace(self, frame: Frame) -> Traced:
        """Every stage at full strength. A network that shows none counts as one stage."""
        if not speaks_for_forward(self.network, "trace"):
            return self._one_stage(frame)
        images, attention = self.network.trace(self._padded(frame))
        frames = [self._cut(image, frame) for image in images]
        return Traced(frames, attention[0].float().cpu().numpy())

    def _whole(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        image = to_batch(frame, self.device)
        return to_frame(_adjusted(image, self.fitted(image), strength, steadier), frame)

    def _one_stage(self, frame: Frame) -> Traced:
        return Traced([self.restore(frame, 1.0, None)], np.empty((1, 0), np.float32))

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
        settings = frame, strength, steadier
        return self._fit(frame, partial(self._whole, *settings), partial(self._parts, *settings))

    def trace(self, frame: Frame) -> Traced:
        return self._fit(frame, partial(super().trace, frame), partial(self._trace_parts, frame))

    def _parts(self, frame: Frame, strength: float, steadier: Steadier | None, most: int) -> Frame:
        raise NotImplementedError

    def _trace_parts(self, frame: Frame, most: int) -> Traced:
        return self._one_stage(frame)

    def _fits(self, frame: Frame, most: int) -> bool:
        return frame.shape[0] * frame.shape[1] <= most

    def _fit(self, frame: Frame, whole: Callable[[], T], parts: Callable[[int], T]) -> T:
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
                    raise _too_large(frame) from error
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
        else:
            most = most if contract.reach is None else most // 2  # Exact tiles lose nothing by it.
            layout = blending.plan_tiles(rgb.shape[:2], most, self.fitted.multiple, contract.reach)
        strips = blending.restored_strips(self._tile, rgb, layout)
        out, top = np.empty(rgb.shape, rgb.dtype), 0
        for strip in [np.concatenate(list(strips))] if steadier else strips:
            rows, top = slice(top, top + len(strip)), top + len(strip)
            image, result = to_batch(rgb[rows], self.device), to_batch(strip, self.device)
            out[rows] = to_frame(_adjusted(image, result, strength, steadier), rgb)
        return placed_like(out, frame)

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
        return bands.Plan(most // 2, self.fitted.multiple)  # The whole state takes memory too.


class ByMaps(Whole):
    """Estimates correction maps from a thumbnail, and applies them at full size."""

    is_light = True

    def restore(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        skips = getattr(self.network, "skips_borders", False)
        if not skips or frame[box := inside_borders(frame)].shape == frame.shape:
            return self._whole(frame, strength, steadier)
        result = frame.clone() if isinstance(frame, Tensor) else frame.copy()
        result[box] = self._whole(frame[box], strength, steadier)
        return result

    def _whole(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        pixels = frame.shape[0] * frame.shape[1]
        if self.device.type != "cpu" and pixels * _MAPS_BYTES <= self.budget:
            try:
                return self.with_operators(frame, strength, steadier)
            except torch.OutOfMemoryError:
                pass
        return self.with_kernels(frame, strength, steadier)

    def with_operators(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        """Every step on the network's device."""
        image = to_batch(frame, self.device)
        estimate = self._maps(area_resize(image, self.network.thumbnail_side), strength, steadier)
        return to_frame(apply_correction(image, estimate), frame)

    def with_kernels(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        """The full-size steps on the CPU, in little more memory than the input and the output."""
        rgb = np.ascontiguousarray(on_host(frame))  # Once, or both steps would copy it.
        threads = torch.get_num_threads()
        small = maps.thumbnail(rgb, self.network.thumbnail_side, threads)
        with one_thread():  # Hundreds of tiny steps, at each of which threads would wait.
            estimate = self._maps(to_batch(small, self.device), strength, steadier)
        return placed_like(maps.correct(rgb, estimate[0].cpu().numpy(), threads), frame)

    def _maps(self, thumbnail: Tensor, strength: float, steadier: Steadier | None) -> Tensor:
        if steadier:
            estimate = steadier.correction(thumbnail, self.network.estimate)
        else:
            estimate = self.network.estimate(thumbnail)
        return strength * finite(estimate).float()

    def _size(self, frame: Frame) -> tuple[int, int]:
        return frame.shape[0], frame.shape[1]


class InTurn(Whole):
    """Each of a cascade's networks by its own strategy, with nothing rounded between them."""

    def __init__(self, network: nn.Module, device: torch.device, budget: float) -> None:
        super().__init__(network, device, budget)
        self.parts = [strategy_for(x, device, budget) for x in self.network.networks.values()]
        # The caller's steadier stays unused, and is the pattern for one for each network.
        self._steadiers: WeakKeyDictionary[Steadier, list[Steadier]] = WeakKeyDictionary()

    def trace(self, frame: Frame) -> Traced:
        """One stage for each network."""
        frames = [_typed_like(result, frame) for result in self._results(frame, None)]
        return Traced(frames, np.empty((len(frames), 0), np.float32))

    def _whole(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        result = deque(self._results(frame, steadier), maxlen=1).pop()
        return _typed_like(result, frame, strength)

    def _results(self, frame: Frame, steadier: Steadier | None) -> Iterator[Frame]:
        if steadier and steadier not in self._steadiers:
            self._steadiers[steadier] = [deepcopy(steadier) for _ in self.parts]
        frame = frame if isinstance(frame, Tensor) else convert(frame, np.float32)
        for number, part in enumerate(self.parts):
            frame = part.restore(frame, 1.0, steadier and self._steadiers[steadier][number])
            yield frame


def strategy_for(network: nn.Module, device: torch.device, budget: float) -> Whole:
    """The strategy that the network states. Bands need reaches, and give way to tiles without."""
    name = contract_of(network).strategy
    if name == "banded" and not bands.can_band(network):
        name = "tiled"
    kinds = dict(whole=Whole, tiled=Tiled, banded=Banded, maps=ByMaps, cascade=InTurn)
    return kinds[name](network, device, budget)


def _typed_like(result: Frame, frame: Frame, strength: float = 1.0) -> Frame:
    """A float result in the form of its frame, with its change scaled."""
    device = frame.device if isinstance(frame, Tensor) else torch.device("cpu")
    batch = to_batch(result, device)
    return to_frame(
        batch if strength == 1 else to_batch(frame, device).lerp(batch, strength), frame
    )


def _adjusted(image: Tensor, result: Tensor, strength: float, steadier: Steadier | None) -> Tensor:
    """The result, with its change steadied over time and scaled."""
    result = result.float()
    if steadier:
        change = adaptive_avg_pool2d(finite(result) - image, 32)
        shift = steadier(image, change) - change
        result = result + interpolate(shift, image.shape[2:], mode="bilinear")
    return result if strength == 1 else image.lerp(result, strength)


def _too_large(frame: Frame) -> MediaError:
    return MediaError(
        f"Memory ran out on a {frame.shape[1]}x{frame.shape[0]} image. "
        "Reduce the image, or free some memory."
    )
