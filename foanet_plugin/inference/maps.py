"""The real-time network on arrays, with no full-size float copy of the image."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from foanet_plugin.media.pixels import Pixels, peak
from foanet_plugin.networks.kernels import frames
from foanet_plugin.networks.kernels.threads import launch, thread_count


def thumbnail(rgb: Pixels, side: int) -> Tensor:
    """``1 x 3 x side x side`` in [0, 1]."""
    out = np.empty((side, side, 3), np.float32)
    launch(frames.thumbnail, thread_count(), out, _rows(rgb), peak(rgb.dtype))
    return torch.from_numpy(out).permute(2, 0, 1)[None]


def correct(rgb: Pixels, maps: Tensor) -> Pixels:
    """Apply ``1 x MAPS x h x w`` correction maps, giving the same shape and type."""
    wide = interpolate(maps[0].cpu().transpose(0, 1).contiguous(), rgb.shape[1], mode="linear")
    out = np.empty(rgb.shape, rgb.dtype)
    launch(
        frames.correct,
        thread_count(),
        out.reshape(len(out), -1),
        _rows(rgb),
        wide.numpy(),
        peak(rgb.dtype),
    )
    return out


def _rows(rgb: Pixels) -> Pixels:
    rows = np.ascontiguousarray(rgb).reshape(len(rgb), -1)
    rows.flags.writeable = False  # Numba would compile once more for writeable arrays.
    return rows
