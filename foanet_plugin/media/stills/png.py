"""PNG and its chunks."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import FileIO
from typing import ClassVar

import numpy as np

from foanet_plugin.media.pixels import Pixels
from foanet_plugin.media.stills import base, iptc
from foanet_plugin.media.stills.metadata import CREDENTIALS, GAIN_MAP, Metadata, Picture

START = b"\x89PNG\r\n\x1a\n"
#: These stay true when pixels change, although their names do not mark them as safe to copy.
_COLOUR = (b"gAMA", b"cHRM", b"sRGB", b"mDCV", b"sCAL")
_SRGB = {b"gAMA": [45455], b"cHRM": [31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000]}
_LOST = {b"caBX": CREDENTIALS, b"gdAT": GAIN_MAP}
_XMP, _PROFILE = "XML:com.adobe.xmp", "Raw profile type "
_TEXT_LIMIT = 2**26


class Png(base.Format):
    """Written with fast, light compression."""

    name = "PNG"
    depths: ClassVar = ["uint8", "uint16"]
    holds: ClassVar = base.Format.holds | {"cicp"}

    def read(self, file: FileIO) -> Picture:
        metadata, chunks = Metadata(origin=self.name), list(_chunks(base.content(file)))
        kinds = [kind for kind, _ in chunks]
        if b"fdAT" in kinds:
            raise base.RefusalError(base.SEVERAL)
        for kind, data in chunks:
            with suppress(ValueError, IndexError, zlib.error):
                _note(metadata, kind, data)
        if not {b"iCCP", b"sRGB", b"cICP"} & set(kinds) and any(map(_changes_colour, chunks)):
            metadata.lost_elsewhere.append("a PNG's gamma and primaries")
        return base.decode(self.header(file), metadata)

    def encode(self, pixels: Pixels, metadata: Metadata) -> bytes:
        data = base.save("pngsave_buffer", pixels, metadata, compression=2, filter="up")
        chunks = [c for c in metadata.blocks if c[0] != b"pHYs" or metadata.orientation < 5]
        if metadata.cicp:
            chunks.append((b"cICP", bytes([*metadata.cicp, 0, metadata.full_range])))
        if metadata.exif:
            chunks.append((b"eXIf", metadata.exif))
        if metadata.xmp:
            chunks.append((b"iTXt", _XMP.encode() + bytes(5) + metadata.xmp))
        if block := iptc.pack(metadata.iptc):  # As ImageMagick and ExifTool store it.
            text = f"\niptc\n{len(block):8}\n{block.hex(chr(10), -36)}\n"
            chunks.append((b"zTXt", f"{_PROFILE}iptc\0\0".encode() + zlib.compress(text.encode())))
        given = {kind for kind, _ in chunks}
        header, *others = _chunks(data, until=b"IDAT")
        rest = len(START) + sum(12 + len(block) for _, block in [header, *others])
        head = b"".join(
            struct.pack(f">L4s{len(block)}sL", len(block), kind, block, zlib.crc32(kind + block))
            for kind, block in [header, *(c for c in others if c[0] not in given), *chunks]
        )
        return b"".join([START, head, memoryview(data)[rest:]])


def _chunks(data: bytes, until: bytes = b"IEND") -> Iterator[tuple[bytes, bytes]]:
    """Each chunk's type and content, but for the pixels."""
    position = len(START)
    while position + 12 <= len(data):
        length, kind = struct.unpack_from(">L4s", data, position)
        if kind == until:
            return
        if kind != b"IDAT":
            yield kind, data[position + 8 : position + 8 + length]
        position += 12 + length


def _note(metadata: Metadata, kind: bytes, data: bytes) -> None:
    if kind == b"eXIf":
        metadata.exif = data.removeprefix(b"Exif\0\0")
    elif kind == b"cICP":
        metadata.cicp, metadata.full_range = (data[0], data[1]), bool(data[3])
    elif kind in _LOST:
        metadata.lost.append(_LOST[kind])
    elif kind in (b"tEXt", b"zTXt", b"iTXt"):
        keyword, text = _text(kind, data)
        if keyword == _XMP:
            metadata.xmp = text
        elif keyword.lower() in (f"{_PROFILE}{name}".lower() for name in ("exif", "app1")):
            metadata.exif = metadata.exif or _from_hex(text).removeprefix(b"Exif\0\0")
        elif keyword.lower() in (f"{_PROFILE}{name}".lower() for name in ("iptc", "8bim")):
            metadata.iptc = metadata.iptc or iptc.unpack(_from_hex(text))
        else:
            metadata.blocks.append((kind, data))
            encoding = "utf-8" if kind == b"iTXt" else "latin-1"
            metadata.texts[keyword] = text.decode(encoding, errors="replace")
    elif kind in _COLOUR or (kind[:1] + kind[3:]).islower():  # Optional, and safe to copy.
        metadata.blocks.append((kind, data))


def _text(kind: bytes, data: bytes) -> tuple[str, bytes]:
    keyword, text = data.split(b"\0", 1)
    is_packed = kind == b"zTXt" or (kind == b"iTXt" and text[0] == 1)
    if kind != b"tEXt":
        text = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[2]
    if is_packed:
        text = zlib.decompressobj().decompress(text, _TEXT_LIMIT)
    return keyword.decode("latin-1"), text


def _from_hex(text: bytes) -> bytes:
    """A raw profile is a name, a length and hexadecimal digits, each on new lines."""
    return bytes.fromhex(text.strip().split(b"\n", 2)[2].decode())


def _changes_colour(chunk: tuple[bytes, bytes]) -> bool:
    usual = _SRGB.get(chunk[0], [])
    if not usual or len(chunk[1]) != 4 * len(usual):
        return False
    return not np.allclose(np.frombuffer(chunk[1], ">u4"), usual, rtol=0.02)
