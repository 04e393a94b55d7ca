"""Runs a network that estimates correction maps from a thumbnail."""

from collections.abc import Callable

import numpy as np

from foanet_plugin.inference.borders import inside_borders
from foanet_plugin.inference.frames import (
    Frame,
    Strategy,
    finished,
    finite,
    in_floats,
    is_tensor,
    on_host,
    placed_like,
)
from foanet_plugin.inference.steadying import Steadier
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.media.planes import Planes


class ByMaps(Strategy):
    """Applies the maps on the CPU, in little more memory than the input and the output.

    Args:
        estimate: From float32 ``1 x 3 x side x side`` to ``1 x 10 x h x w``.
        side: Of the thumbnail.
        skips_borders: Whether bars and frames are left out, and kept as they are.
        passes: How many times the maps are applied. Several need a copy in floats.
    """

    def __init__(
        self, estimate: Callable[[Pixels], Pixels], side: int, skips_borders: bool, passes: int
    ) -> None:
        self.estimate, self.side, self.skips_borders = estimate, side, skips_borders
        self.passes, self.is_light = passes, passes == 1

    def restore(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        if not self.skips_borders:
            return self._inside(frame, strength, steadier)
        box = inside_borders(frame.grey if isinstance(frame, Planes) else frame)
        if frame[box].shape == frame.shape:
            return self._inside(frame, strength, steadier)
        result = frame.clone() if is_tensor(frame) else frame.copy()
        result[box] = self._inside(frame[box], strength, steadier)
        return result

    def _inside(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        from foanet_plugin.inference import full_size  # Numba is slow to import.

        pixels = on_host(frame)
        if not isinstance(pixels, Planes):
            pixels = np.ascontiguousarray(pixels)  # Once, or both steps would copy it.
        small = full_size.thumbnail(pixels, self.side).transpose(2, 0, 1)[None].copy()
        maps = self._maps(small, strength, steadier)[0].transpose(1, 2, 0)
        if self.passes == 1:
            return placed_like(full_size.correct(pixels, maps), frame)
        result = in_floats(pixels)
        for _ in range(self.passes):
            result = full_size.correct(result, maps)
        return placed_like(finished(result, pixels, 1.0), frame)

    def _maps(self, thumbnail: Pixels, strength: float, steadier: Steadier | None) -> Pixels:
        if steadier:
            return finite(steadier.correction(thumbnail, self.estimate)) * np.float32(strength)
        return finite(self.estimate(thumbnail)) * np.float32(strength)
