"""JPEG: its segments, the other pictures and clips that phones append, and damage."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO, FileIO
from math import prod
from typing import Any, NamedTuple

import pyvips

from foanet_plugin.media.pixels import Pixels
from foanet_plugin.media.stills import base, iptc, xmp
from foanet_plugin.media.stills.directories import MALFORMED, Structure, raw_bytes
from foanet_plugin.media.stills.metadata import (
    CLIP,
    CREDENTIALS,
    DEPTH_MAP,
    GAIN_MAP,
    PREVIEW,
    Metadata,
    Picture,
)

START, _END, _SCAN, _COMMENT = b"\xff\xd8\xff", b"\xff\xd9", b"\xda", b"\xfe"
# A segment is known by its marker and the name that it begins with.
_JFIF = b"\xe0", b"JFIF\0"
_EXIF = b"\xe1", b"Exif\0\0"
_XMP = b"\xe1", b"http://ns.adobe.com/xap/1.0/\0"
_MORE_XMP = b"\xe1", b"http://ns.adobe.com/xmp/extension/\0"
_PICTURES = b"\xe2", b"MPF\0"
_PHOTOSHOP = b"\xed", b"Photoshop 3.0\0"
#: Those that the encoder writes afresh or a result cannot have, with any loss to name.
_DROPPED = {
    (b"\xe0", b"JFXX\0"): "",
    (b"\xe2", b"ICC_PROFILE\0"): "",
    (b"\xee", b"Adobe"): "",
    (b"\xe2", b"urn:iso:std:iso:ts:21496"): GAIN_MAP,
    (b"\xea", b"AROT"): GAIN_MAP,
    (b"\xeb", b"JP"): CREDENTIALS,
}
_KNOWN = _JFIF, _EXIF, _XMP, _MORE_XMP, _PICTURES, _PHOTOSHOP, *_DROPPED
_THUMBNAIL, _VIEW, _ORIGINAL, _GAIN_MAP = 1, 2, 4, 5  # The types of a further picture.
_MAPS = {rb"gain-?map|ts:21496": GAIN_MAP, rb'depthdata|depthmap|[">]depth|matte': DEPTH_MAP}
_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_DAMAGE = re.compile("premature end|bad Huffman|bad arithmetic|instead of RST", re.IGNORECASE)


class _Segment(NamedTuple):
    marker: bytes
    data: bytes
    position: int


class Jpeg(base.Format):
    """Written at quality 95."""

    name = "JPEG"
    holds_alpha = False

    def can_hold(self, name: str, length: int) -> bool:
        one_segment = dict(exif=_EXIF, xmp=_XMP, iptc=_PHOTOSHOP)
        return name not in one_segment or len(one_segment[name][1]) + length <= 65533

    def header(self, file: FileIO, fail_on: str = "error") -> Any:
        # By name, or libvips would hand a photo with a gain map to a loader that reports no damage.
        options = base.LOADING | dict(fail_on=fail_on)
        return base.checked(pyvips.Image.jpegload_source(base.source(file), **options))

    def read(self, file: FileIO) -> Picture:
        """libjpeg only warns, both of missing data and of harmless slips. FFmpeg tells which."""
        data = base.content(file)
        metadata = metadata_of(data)
        image = self.header(file, fail_on="warning")
        try:
            picture = base.decode(image, metadata)
            # libvips does not stop for a warning in the last eight rows.
            is_whole = not _DAMAGE.search(base.complaints()) or _decodes_strictly(data)
        except pyvips.Error as error:
            is_whole = not _DAMAGE.search(error.detail) and _decodes_strictly(data)
            if is_whole:
                picture = base.decode(self.header(file), metadata)
        if not is_whole:
            raise OSError("it is damaged, and part of the picture is missing or garbled")
        return picture

    def encode(self, pixels: Pixels, metadata: Metadata) -> bytes:
        data = base.save("jpegsave_buffer", pixels, metadata, Q=95)
        blocks = {_EXIF: metadata.exif, _XMP: metadata.xmp, _PHOTOSHOP: iptc.pack(metadata.iptc)}
        segments = [(marker, name + block) for (marker, name), block in blocks.items() if block]
        own = [block for block in metadata.blocks if not block[1].startswith(_JFIF[1])]
        first = next(_segments(data))
        rest = first.position + len(first.data) if first.marker == _JFIF[0] else 2
        head = b"".join(
            b"\xff" + marker + struct.pack(">H", len(block) + 2) + block
            for marker, block in [_jfif(metadata), *segments, *own]
        )
        return b"".join([data[:2], head, memoryview(data)[rest:]])


def metadata_of(data: bytes) -> Metadata:
    """All but the profile, resolution and orientation. Several views are refused."""
    segments = list(_segments(data))
    known: dict[tuple[bytes, bytes], list[_Segment]] = {kind: [] for kind in _KNOWN}
    metadata, others = Metadata(origin=Jpeg.name), []
    for segment in segments:
        kind = next((k for k in known if k[0] == segment[0] and segment[1].startswith(k[1])), None)
        if kind:
            known[kind].append(segment)
        elif segment.marker >= b"\xe0":
            others.append(segment)

    def blocks(kind: tuple[bytes, bytes]) -> list[bytes]:
        return [segment.data[len(kind[1]) :] for segment in known[kind]]

    metadata.exif, metadata.xmp = (next(iter(blocks(kind)), b"") for kind in (_EXIF, _XMP))
    metadata.iptc = iptc.unpack(b"".join(blocks(_PHOTOSHOP)))
    metadata.lost = [loss for kind, loss in _DROPPED.items() if loss and known[kind]]
    with suppress(*MALFORMED):
        for index in known[_PICTURES]:
            metadata.lost += _other_pictures(data, segments, index, metadata.xmp)
    metadata.lost += _trailer(data, segments[-1].position if segments else 0, metadata)

    # A maker's own segments are kept, but for those that hold a preview of the old picture.
    previews = {segment.marker for segment in others if START in segment.data}
    metadata.lost += [PREVIEW] if previews else []
    kept = [segment for segment in others if segment.marker not in previews]
    if comments := [segment.data for segment in kept if segment.marker == _COMMENT]:
        metadata.texts["Comment"] = b"\n".join(comments).rstrip(b"\0").decode(errors="replace")
    if len(comments) < len(kept):
        metadata.lost_elsewhere.append("a maker's own JPEG segments")
    if attached := xmp.mentioned(b"".join(blocks(_MORE_XMP)), xmp.ATTACHED):
        metadata.xmp = xmp.without(metadata.xmp, [xmp.EXTENSION])[0]
        metadata.lost += [properties.loss or "extended XMP" for properties in attached]
    elif known[_MORE_XMP]:
        kept += known[_MORE_XMP]
        metadata.lost_elsewhere.append("extended XMP")
    metadata.blocks = [(marker, block) for marker, block, _ in known[_JFIF][:1] + kept]
    return metadata


def _segments(data: bytes, position: int = 0) -> Iterator[_Segment]:
    """Those of the picture at ``position``, up to its first scan. Stray bytes are passed over."""
    while match := _MARKER.search(data, position):
        position = match.end() + max(0, int.from_bytes(match[2], "big") - 2)
        yield _Segment(match[1], data[match.end() : position], match.end())
        if match[1] == _SCAN:
            return


def _other_pictures(
    data: bytes, segments: list[_Segment], index: _Segment, packet: bytes
) -> Iterator[str]:
    """Name each further picture of a multi-picture file (CIPA DC-007), or refuse a second view.

    Phones leave a map's type undefined, and label it in its own XMP or in the photo's ``packet``.
    """
    structure = Structure(BytesIO(index.data[4:]))
    entries = raw_bytes(structure.directory(structure.first), 0xB002)
    for attributes, _, offset, _ in struct.iter_unpack(structure.order + "LLLL", entries):
        position, group = index.position + 4 + offset, attributes >> 16 & 0xFF
        if not offset or not data.startswith(START, position):
            continue
        other = list(_segments(data, position))
        labels = b"".join(segment.data for segment in other).lower()
        labels += b"".join(re.findall(rb'semantic(?:="|>)\w+', packet.lower()))
        if group == _VIEW:
            raise base.RefusalError(base.SEVERAL)
        maps = [loss for label, loss in _MAPS.items() if re.search(label, labels)]
        if maps or group == _GAIN_MAP:
            yield from maps or [GAIN_MAP]
        elif group in (_THUMBNAIL, _ORIGINAL) or 2 * _area(other) <= _area(segments):
            yield PREVIEW
        else:
            raise base.RefusalError(base.SEVERAL)


def _area(segments: list[_Segment]) -> int:
    frame = next((s.data for s in segments if s.marker in b"\xc0\xc1\xc2\xc9\xca"), b"")
    return prod(struct.unpack_from(">xHH", frame))


def _trailer(data: bytes, scan: int, metadata: Metadata) -> list[str]:
    if data.endswith(_END) or (end := data.find(_END, scan)) < 0:
        return []
    if re.compile(rb"\0\0\0.ftyp", re.DOTALL).search(data, end):
        return [CLIP]
    is_explained = metadata.lost or not data[end + 2 :].strip(b"\0\xff\r\n ")
    return [] if is_explained else ["data appended to the picture"]


def _decodes_strictly(data: bytes) -> bool:
    import av

    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = dict(err_detect="explode")
    try:
        return bool(decoder.decode(av.Packet(data)))
    except av.FFmpegError:
        return False


def _jfif(metadata: Metadata) -> tuple[bytes, bytes]:
    """The first segment: the input's density, without its thumbnail."""
    marker, name = _JFIF
    old = [block[7:12] for _, block in metadata.blocks if block.startswith(name)]
    new = struct.pack(">BHH", 1, *base.dots_an_inch(metadata))
    density = old[0] if old and metadata.orientation < 5 else new
    return marker, struct.pack("5s2s5s2x", name, b"\1\1", density)
