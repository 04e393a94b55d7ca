"""BMP, through Pillow."""

from io import BytesIO, FileIO
from typing import Any, ClassVar

import numpy as np

from foanet_plugin.media.pixels import Pixels
from foanet_plugin.media.stills import base
from foanet_plugin.media.stills.metadata import Metadata, Picture

START = b"BM"


class Bmp(base.Format):
    """Pixels and their resolution alone."""

    name = "BMP"
    holds_alpha = False
    holds: ClassVar = set()

    def size(self, file: FileIO) -> tuple[int, int]:
        return _open(file).size[::-1]

    def read(self, file: FileIO) -> Picture:
        bitmap = _open(file)
        mode = {"1": "L", "P": "RGB"}.get(bitmap.mode, bitmap.mode)
        metadata, (across, down) = Metadata(), bitmap.info.get("dpi", (0, 0))
        if across and down:
            metadata.resolution = across / 25.4, down / 25.4
        return Picture(np.atleast_3d(np.array(bitmap.convert(mode))), metadata)

    def encode(self, pixels: Pixels, metadata: Metadata) -> bytes:
        from PIL import Image

        buffer = BytesIO()
        image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        image.save(buffer, "BMP", dpi=base.dots_an_inch(metadata))
        return buffer.getvalue()


def _open(file: FileIO) -> Any:
    from PIL.BmpImagePlugin import BmpImageFile

    file.seek(0)
    bitmap = BmpImageFile(file)
    base.check_size(*bitmap.size)
    return bitmap
