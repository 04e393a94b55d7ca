"""Between a caller's frames and a network's batches."""

import numpy as np
import torch
from torch import Tensor

from foanet_plugin.inference.frames import Frame, finite


def to_batch(frame: Frame, device: torch.device) -> Tensor:
    """Float32 ``1 x 3 x H x W`` in [0, 1]. It may share the frame's memory."""
    if isinstance(frame, np.ndarray):
        frame = torch.from_numpy(np.require(frame, requirements=["C", "W"]))
    return as_floats(frame.to(device))[None].permute(0, 3, 1, 2)


def to_frame(batch: Tensor, like: Frame) -> Frame:
    """A network's result, clipped, in the type and on the device of ``like``."""
    pixels = finite(batch.float())[0].permute(1, 2, 0).clamp(0, 1)
    if isinstance(like, Tensor):
        return pixels.to(like.device)
    return from_floats(pixels, getattr(torch, like.dtype.name)).contiguous().cpu().numpy()


def as_floats(samples: Tensor) -> Tensor:
    """Float32, with white at 1."""
    if samples.is_floating_point():
        return samples.float()
    return samples.float().mul_(1 / torch.iinfo(samples.dtype).max)


def from_floats(floats: Tensor, dtype: torch.dtype) -> Tensor:
    """Undo ``as_floats``, for values in [0, 1]."""
    if not dtype.is_floating_point:
        floats = floats.mul(torch.iinfo(dtype).max).round_()
    return floats.to(dtype)
