"""WebP. Its metadata are chunks at the end, announced by flags in a chunk at the start."""

import struct
from typing import ClassVar

from foanet_plugin.media.pixels import Pixels
from foanet_plugin.media.stills import base
from foanet_plugin.media.stills.metadata import Metadata

_HAS_XMP, _HAS_EXIF = 4, 8


class Webp(base.Format):
    """Written at quality 95."""

    name = "WebP"
    holds: ClassVar = {"exif", "xmp", "icc"}

    def encode(self, pixels: Pixels, metadata: Metadata) -> bytes:
        options = dict(Q=95, smart_subsample=True, exact=True)
        data = base.save("webpsave_buffer", pixels, metadata, **options)
        if not metadata.exif and not metadata.xmp:
            return data
        body = bytearray(data[12:])
        if not body.startswith(b"VP8X"):
            size = b"".join((side - 1).to_bytes(3, "little") for side in pixels.shape[1::-1])
            body[:0] = _chunk(b"VP8X", bytes(4) + size)
        blocks = (b"EXIF", _HAS_EXIF, metadata.exif), (b"XMP ", _HAS_XMP, metadata.xmp)
        for kind, flag, block in blocks:
            if block:
                body[8] |= flag
                body += _chunk(kind, block)
        return _chunk(b"RIFF", b"WEBP" + body)


def _chunk(kind: bytes, data: bytes) -> bytes:
    return kind + struct.pack("<L", len(data)) + data + bytes(len(data) % 2)
