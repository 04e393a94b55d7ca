"""TIFF: its pages, and its tags, georeferencing among them."""

import re
from contextlib import suppress
from io import BytesIO, FileIO
from typing import Any, ClassVar

import numpy as np

from foanet_plugin.media.pixels import Pixels, peak
from foanet_plugin.media.stills import base, exif, iptc
from foanet_plugin.media.stills.directories import (
    ASCII,
    BYTE,
    UNDEFINED,
    Directory,
    Structure,
    Value,
    raw_bytes,
    with_first,
)
from foanet_plugin.media.stills.metadata import PREVIEW, Metadata, Picture

STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_KIND, _BITS, _PHOTOMETRIC, _DESCRIPTION, _BELOW, _EXTRA_SAMPLES = 254, 258, 262, 270, 330, 338
_XMP, _IPTC, _PHOTOSHOP, _ICC, _LAYERS, _DNG = 700, 33723, 34377, 34675, 37724, 50706
_GDAL_METADATA, _NO_DATA = 42112, 42113
_REDUCED, _MASK = 1, 4
_LAB, _SENSOR = 8, (32803, 34892)
#: How the old pixels were stored, and blocks that ``Metadata`` has its own place for.
_NOT_COPIED = frozenset(
    [*range(254, 267), 273, 274, *range(277, 282), 284, *range(288, 294), 317, *range(320, 348),
     *range(512, 533), 50674, 52545, _XMP, _IPTC, _PHOTOSHOP, _ICC, _LAYERS]
)  # fmt: skip
_GEO = frozenset([33550, 33922, 34264, 34735, 34736, 34737, 50844])


class Tiff(base.Format):
    """Written with fast, light compression."""

    name = "TIFF"
    depths: ClassVar = ["uint8", "uint16", "float32"]

    def read(self, file: FileIO) -> Picture:
        structure = Structure(file)
        _, *kinds = (structure.number(rows.get(_KIND)) for rows in structure.chain())
        if any(not kind & (_REDUCED | _MASK) for kind in kinds):
            raise base.RefusalError(base.SEVERAL)
        if any(kind & _MASK for kind in kinds):
            raise base.RefusalError("keeps its transparency on a separate page. Save it as alpha.")
        directory = structure.directory(structure.first)
        metadata = metadata_of(directory)
        metadata.origin = self.name
        metadata.lost += [PREVIEW] if kinds or _BELOW in directory else []
        metadata.lost += ["Photoshop's layers"] if _LAYERS in directory else []
        picture = self._decode(file, metadata)
        _keep_tags(picture, directory)
        return picture

    def encode(self, pixels: Pixels, metadata: Metadata) -> bytes:
        if metadata.blank is not None and metadata.blank.shape == pixels.shape:
            pixels = _with_blanks(pixels, metadata.blank, _no_data(metadata.tags))
        options = dict(compression="deflate", predictor="horizontal", level=1, resunit="inch")
        data = base.save("tiffsave_buffer", pixels, metadata, **options)
        tags = dict(metadata.tags)
        if metadata.exif:
            structure = Structure(BytesIO(metadata.exif))
            shared, lost = exif.movable(structure.directory(structure.first))
            tags |= shared
            metadata.lost += lost
        shape = raw_bytes(tags, _DESCRIPTION).partition(b"]")[0]
        if shape.startswith(b'{"shape"') and not shape.endswith(_listed(pixels.squeeze().shape)):
            del tags[_DESCRIPTION]  # tifffile would reshape the new pixels by it.
        records = b"".join(r.data for r in metadata.iptc if r.number == iptc.RECORDS)
        others = iptc.pack([r for r in metadata.iptc if r.number != iptc.RECORDS])
        blocks = (_XMP, BYTE, metadata.xmp), (_IPTC, UNDEFINED, records), (_PHOTOSHOP, BYTE, others)
        tags |= {tag: Value.of(kind, block) for tag, kind, block in blocks if block}
        if not tags:
            return data
        structure = Structure(BytesIO(data))
        return with_first(structure.directory(structure.first) | tags, data)

    def _decode(self, file: FileIO, metadata: Metadata) -> Picture:
        return base.decode(self.header(file), metadata)


class PackedLab(Tiff):
    """Three bytes of Lab a pixel, which libvips fails on. Pillow converts and turns them."""

    def size(self, file: FileIO) -> tuple[int, int]:
        return self._open(file).size[::-1]

    def _decode(self, file: FileIO, metadata: Metadata) -> Picture:
        image = self._open(file)
        metadata.orientation = image.getexif().get(exif.ORIENTATION, 1)
        return Picture(np.array(image.convert("RGB")), metadata)

    def _open(self, file: FileIO) -> Any:
        from PIL.TiffImagePlugin import TiffImageFile

        image = TiffImageFile(BytesIO(base.content(file)))
        base.check_size(*image.size)
        return image


def is_packed_lab(file: FileIO) -> bool:
    """Whether a TIFF is one for ``PackedLab``."""
    structure = Structure(file)
    if structure.number(structure.rows(structure.first)[0].get(_PHOTOMETRIC)) != _LAB:
        return False
    bits = structure.directory(structure.first).get(_BITS)
    return bits is not None and list(bits.numbers) == [8, 8, 8]


def is_raw(file: FileIO) -> bool:
    """Whether a TIFF holds a sensor's data, so that its first picture is only a preview."""
    structure = Structure(file)
    rows = structure.rows(structure.first)[0]
    is_preview = structure.number(rows.get(_KIND)) & _REDUCED and _BELOW in rows
    return bool(_DNG in rows or is_preview or structure.number(rows.get(_PHOTOMETRIC)) in _SENSOR)


def metadata_of(directory: Directory) -> Metadata:
    """The EXIF, XMP and IPTC in a first directory."""
    shared, lost = exif.movable(directory)
    resources = iptc.unpack(raw_bytes(directory, _PHOTOSHOP))
    if records := iptc.unpack(raw_bytes(directory, _IPTC)):
        resources = records + [r for r in resources if r.number != iptc.RECORDS]
    block = with_first(shared) if shared else b""
    return Metadata(block, raw_bytes(directory, _XMP), iptc=resources, lost=lost)


def _keep_tags(picture: Picture, directory: Directory) -> None:
    metadata = picture.metadata
    tags = {tag: value for tag, value in directory.items() if tag not in _NOT_COPIED | exif.SHARED}
    if tags.keys() & _GEO:
        is_turned = metadata.orientation != 1
        (metadata.lost if is_turned else metadata.lost_elsewhere).append("georeferencing")
        tags = {tag: value for tag, value in tags.items() if not (is_turned and tag in _GEO)}
    if tags.keys() - _GEO:
        metadata.lost_elsewhere.append("a TIFF's own tags")
    if notes := raw_bytes(tags, _GDAL_METADATA):
        notes = re.sub(rb'\s*<Item name="STATISTICS_[^<]*</Item>', b"", notes)
        tags[_GDAL_METADATA] = Value.of(ASCII, notes)
    if raw_bytes(directory, _EXTRA_SAMPLES) == bytes(2):  # Not alpha: infrared, for instance.
        tags[_EXTRA_SAMPLES] = directory[_EXTRA_SAMPLES]
    if 0 <= (no_data := _no_data(tags)) <= peak(picture.pixels.dtype):
        metadata.blank = picture.pixels == no_data
    metadata.tags = tags


def _no_data(tags: Directory) -> float:
    with suppress(ValueError):
        return float(raw_bytes(tags, _NO_DATA).rstrip(b"\0"))
    return np.nan


def _with_blanks(pixels: Pixels, blank: Pixels, no_data: float) -> Pixels:
    """A map's blank samples stay blank, and no others become so: they move by the least step."""
    step = 1e-6 if pixels.dtype.kind == "f" else 1
    pixels = pixels.copy()
    pixels[pixels == no_data] = no_data - step if no_data else step
    pixels[blank] = no_data
    return pixels


def _listed(shape: tuple[int, ...]) -> bytes:
    return str(list(shape))[:-1].encode()
