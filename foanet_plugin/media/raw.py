"""Camera raw files, and the arrays that some data sets hold instead."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from foanet_plugin.errors import FoanetError, MediaError, require
from foanet_plugin.media.pixels import Pixels, check_range, convert


def develop(path: Path, gain: float = 1.0) -> Pixels:
    """16-bit RGB with the camera's white balance and no brightening but ``gain``.

    The gain multiplies the sensor's values above its black level, before demosaicing.
    """
    with _opened(path) as raw:
        if gain != 1:
            sensor = raw.raw_image
            black = np.array(raw.black_level_per_channel, np.float32)[raw.raw_colors]
            sensor[:] = np.rint((sensor - black) * gain + black).clip(0, raw.white_level)
        # adjust_maximum_thr=0 keeps white at the sensor's level, not at each image's brightest.
        return raw.postprocess(
            use_camera_wb=True, no_auto_bright=True, output_bps=16, adjust_maximum_thr=0.0
        )


def raw_size(path: Path) -> tuple[int, int]:
    """The developed image's height and width, from the header."""
    with _opened(path) as raw:
        sizes = raw.sizes
        return (sizes.width, sizes.height) if sizes.flip & 4 else (sizes.height, sizes.width)


def preview(path: Path) -> bytes:
    """The camera's own JPEG, or nothing."""
    with suppress(MediaError), _opened(path) as raw:
        data = raw.extract_thumb().data
        return data if isinstance(data, bytes) else b""
    return b""


def read_bgr_array(path: Path) -> Pixels:
    """RGB from an ``.npy`` file of ``H x W x 3`` BGR values from 0 to 255."""
    try:
        array = np.load(path, allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise MediaError(f"Cannot read {path}: {error}. Download it again.") from error
    if array.ndim != 3 or array.shape[2] != 3:
        raise MediaError(f"{path} has the shape {array.shape}. Save it as H x W x 3.")
    check_range(array, str(path), white=255)
    rgb = np.ascontiguousarray(array[..., ::-1])
    return rgb if rgb.dtype == np.uint8 else convert(rgb / np.float32(255), np.uint16)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        rawpy = require("rawpy", "raw")
    except FoanetError as error:
        raise MediaError(f"{path} is a raw file. {error}") from error
    try:
        with path.open("rb") as file, rawpy.imread(file) as raw:
            yield raw
    except (rawpy.LibRawError, OSError) as error:
        reason = error.args[0].decode() if isinstance(error.args[0], bytes) else error
        raise MediaError(
            f"Cannot read the raw file {path}: {reason}. Replace it with a whole copy."
        ) from error
