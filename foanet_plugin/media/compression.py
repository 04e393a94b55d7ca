"""Compact bytes for packs. OpenCV decodes them, as libvips is not safe in forked workers."""

import cv2
import numpy as np

from foanet_plugin.media.pixels import Pixels


def compress(pixels: Pixels, original: bytes | None = None) -> bytes:
    """The original file if it decodes to exactly these grey or RGB pixels, or else a PNG."""
    if original and np.array_equal(decompress(original), pixels):
        return original
    return cv2.imencode(".png", pixels[..., ::-1])[1].tobytes()


def decompress(data: bytes | memoryview) -> Pixels:
    """Grey or RGB ``H x W x C``; an empty array if the bytes are not an image."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        return np.empty((0, 0, 1), np.uint8)
    return pixels[..., None] if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
