"""EXIF. A block is edited where it lies, since maker notes point into it by position."""

import struct
from contextlib import suppress
from io import BytesIO

from foanet_plugin.media.stills.directories import (
    EXIF,
    GPS,
    LONG,
    MALFORMED,
    SHORT,
    Directory,
    Row,
    Structure,
)
from foanet_plugin.media.stills.metadata import MAKER_NOTES

#: The tags of a TIFF's first directory that EXIF shares: captions, camera, resolution, software,
#: date, artist, rating, copyright and Windows's own.
SHARED = frozenset(
    [269, 270, 271, 272, 282, 283, 296, 305, 306, 315, 316, 18246, 18249, 33432, EXIF, GPS,
     *range(40091, 40096)]
)  # fmt: skip
ORIENTATION, _MAKER_NOTE = 274, 37500
_THUMBNAIL_START, _THUMBNAIL_LENGTH = 513, 514
_SUBJECT_POSITION = (37396, 41492)
_CROSSED = {282: 283, 283: 282, 41486: 41487, 41487: 41486}  # Resolutions across and down.


def orientation(block: bytes) -> int:
    """The turn that a block asks for, from 1 (none) to 8."""
    with suppress(*MALFORMED):
        structure = Structure(BytesIO(block))
        return structure.number(structure.rows(structure.first)[0].get(ORIENTATION)) or 1
    return 1


def updated(block: bytes, height: int, width: int, turn: int) -> bytes:
    """The block for a result of this size, turned by the orientation ``turn``: no thumbnail."""
    file = BytesIO(block)
    structure = Structure(file)

    def edit(position: int, numbers: dict[int, int]) -> dict[int, Row]:
        rows = structure.rows(position)[0]
        for tag in numbers.keys() & rows.keys():
            kind, form = (SHORT, "H") if numbers[tag] < 2**16 else (LONG, "L")
            rows[tag] = Row(kind, 1, struct.pack(structure.order + form, numbers[tag]))
        if turn != 1:
            rows = {tag: row for tag, row in rows.items() if tag not in _SUBJECT_POSITION}
        if turn >= 5:
            rows = {_CROSSED.get(tag, tag): row for tag, row in rows.items()}
        structure.rewrite(position, rows)
        return rows

    with suppress(*MALFORMED):
        _erase_thumbnail(file, structure)
    upright = {ORIENTATION: 1} if turn != 1 else {}
    first = edit(structure.first, {256: width, 257: height, **upright})
    with suppress(*MALFORMED):
        if position := structure.number(first.get(EXIF)):
            edit(position, {40962: width, 40963: height})
    return file.getvalue()


def movable(directory: Directory) -> tuple[Directory, list[str]]:
    """The tags that can go from a TIFF to an EXIF block or back, and what cannot."""
    tags = {tag: value for tag, value in directory.items() if tag in SHARED}
    return tags, [MAKER_NOTES] if tags.get(EXIF, {}).pop(_MAKER_NOTE, None) else []


def _erase_thumbnail(file: BytesIO, structure: Structure) -> None:
    for rows in list(structure.chain())[1:]:
        start = structure.number(rows.get(_THUMBNAIL_START))
        file.seek(start)
        old = file.read(structure.number(rows.get(_THUMBNAIL_LENGTH)))
        if old.startswith(b"\xff\xd8"):
            file.seek(start)
            file.write(bytes(len(old)))
