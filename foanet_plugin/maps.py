"""A correction: ten smooth maps that say how to change each pixel of a full-size image.

Channels 0-2 are a gain, 3-5 an offset, 6-8 an offset per unit of brightness, and 9 a gain per unit
of brightness. The last two follow the full-size image's edges, which keeps halos off depth edges.
The change is linear in the maps, so they can be scaled (strength) and averaged (video).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

PARTS = [3, 3, 3, 1]


def corrected(value: Any, luma: Any, gain: Any, offset: Any, tilt: Any, slope: Any) -> Any:
    """One channel's new value. This serves both tensors and the kernel's single numbers."""
    return value + offset + luma * tilt + value * (gain + luma * slope)


def rescaled(maps: NDArray[Any], scale: float, lift: NDArray[Any]) -> NDArray[Any]:
    """The batch of maps that takes ``scale * image + lift`` to ``scale * result + lift``."""
    gain, offset, tilt, slope = np.split(maps, np.cumsum(PARTS[:-1]), 1)
    luma, slope = lift.mean(1, keepdims=True), slope / scale
    gain = gain - luma * slope
    offset = scale * offset - luma * tilt - lift * gain
    return np.concatenate([gain, offset, tilt - lift * slope, slope], 1)
