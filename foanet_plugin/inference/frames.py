"""What every way of running a network takes, gives and offers. Nothing here needs PyTorch."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from foanet_plugin.errors import MediaError
from foanet_plugin.inference.device import is_out_of_memory
from foanet_plugin.inference.steadying import Steadier
from foanet_plugin.media.pixels import Pixels, convert
from foanet_plugin.media.planes import Planes

#: RGB ``H x W x 3``: an array of uint8, uint16 or float32, or a float32 tensor on any device.
#: A strategy that is light takes ``Planes`` too.
Frame = Any


class Traced(NamedTuple):
    """One frame's stages, and ``stages x operations`` attention."""

    frames: list[Frame]
    attention: Pixels


class Strategy:
    """A way to run a network on a frame."""

    #: Whether it works by maps, in so little memory that several calls may run side by side.
    is_light = False

    def restore(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        """The restored frame, in the same form."""
        raise NotImplementedError

    def trace(self, frame: Frame) -> Traced:
        """Every stage at full strength. A network that shows none counts as one stage."""
        return Traced([self.restore(frame, 1.0, None)], np.empty((1, 0), np.float32))


def is_tensor(frame: Frame) -> bool:
    """Whether a frame is PyTorch's."""
    return not isinstance(frame, np.ndarray | Planes)


def on_host(frame: Frame) -> Frame:
    """A tensor as an array, and any other frame as it is."""
    return frame.cpu().numpy() if is_tensor(frame) else frame


def placed_like(array: Frame, like: Frame) -> Frame:
    """Undo ``on_host``."""
    if not is_tensor(like):
        return array
    import torch

    return torch.from_numpy(array).to(like.device)


def in_floats(frame: Frame) -> Frame:
    """Float32, with white at 1."""
    return frame if is_tensor(frame) else convert(frame, np.float32)


def finished(result: Frame, frame: Frame, strength: float) -> Frame:
    """A float result with its change scaled, clipped, and in the type of its frame."""
    if strength != 1:
        start = in_floats(frame)
        result = start + strength * (result - start)
    if is_tensor(frame) or frame.dtype.kind == "f":
        return result.clip(0, 1)
    return convert(result, frame.dtype)


def finite(result: Any) -> Any:
    """Refuse NaN and infinity in a float32 array or tensor, which clipping would hide."""
    if not isfinite(result.sum()):
        raise MediaError("The network's result is not finite. Its weights are broken: use others.")
    return result


@contextmanager
def within_memory(frame: Frame) -> Iterator[None]:
    """Turn running out of memory into the user's error."""
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        raise too_large(frame) from error


def too_large(frame: Frame) -> MediaError:
    """The error for running out of memory."""
    return MediaError(
        f"Memory ran out on a {frame.shape[1]}x{frame.shape[0]} image. "
        "Reduce the image, or free some memory."
    )
