"""TIFF's directories of tags, which EXIF, multi-picture JPEG and most raw files use too."""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

BYTE, ASCII, SHORT, LONG, UNDEFINED = 1, 2, 3, 4, 7
EXIF, GPS, INTEROPERABILITY = 34665, 34853, 40965
#: What reading raises when the bytes are not such directories.
MALFORMED = (struct.error, ValueError, OverflowError)

_UTF16 = b"UNICODE\0"
_TYPES = {1: "u1", 2: "u1", 3: "u2", 4: "u4", 5: "2u4", 6: "i1", 7: "u1", 8: "i2", 9: "i4",
          10: "2i4", 11: "f4", 12: "f8", 129: "u1"}  # fmt: skip


class Value(NamedTuple):
    """A tag's type and numbers. Text is an array of bytes, and a fraction a pair."""

    kind: int
    numbers: NDArray[Any]

    @classmethod
    def of(cls, kind: int, data: bytes) -> Value:
        """From little-endian bytes."""
        return cls(kind, np.frombuffer(data, "<" + _TYPES[kind]))


class Row(NamedTuple):
    """A tag as it is stored: ``field`` holds the value if that fits, or else its position."""

    kind: int
    length: int
    field: bytes


#: Each tag's ``Value``, or the ``Directory`` that it points to.
Directory = dict[int, Any]


class Structure:
    """Reads directories from a file that begins with a TIFF or BigTIFF header."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.size = file, file.seek(0, os.SEEK_END)
        header = self._read(0, 16)
        if header[:2] not in (b"II", b"MM"):
            raise ValueError("no TIFF header")
        self.order: Literal["<", ">"] = "<" if header[:2] == b"II" else ">"
        big = b"+" in header[2:4]
        self._count, self._word = (struct.Struct(self.order + x) for x in ("QQ" if big else "HL"))
        self._row = struct.Struct(self.order + ("HHQ8s" if big else "HHL4s"))
        self.first = self._word.unpack_from(header, self._word.size)[0]

    def rows(self, position: int) -> tuple[dict[int, Row], int]:
        """One directory's rows, and where the next directory is."""
        (count,) = self._count.unpack(self._read(position, self._count.size))
        length = count * self._row.size
        table = self._read(position + self._count.size, length + self._word.size)
        if len(table) < length:
            raise struct.error("the directory is cut short")
        rows: dict[int, Row] = {}
        for tag, *row in self._row.iter_unpack(table[:length]):
            rows.setdefault(tag, Row(*row))  # Of two, libtiff takes the first.
        return rows, self._word.unpack(table[length:].ljust(self._word.size, b"\0"))[0]

    def chain(self) -> Iterator[dict[int, Row]]:
        """The rows of each page in turn."""
        position, seen = self.first, {0}
        while position not in seen and position < self.size:
            seen.add(position)
            rows, position = self.rows(position)
            yield rows

    def number(self, row: Row | None) -> int:
        """The one integer in a row; 0 if there is no row."""
        if row is None:
            return 0
        form = {BYTE: "B", SHORT: "H", 16: "Q", 18: "Q"}.get(row.kind, "L")
        return struct.unpack_from(self.order + form, row.field)[0]

    def directory(self, position: int, nested: tuple[int, ...] = (EXIF, GPS)) -> Directory:
        """The values of one directory and those under it, less any that lie outside the file."""
        found: Directory = {}
        for tag, row in self.rows(position)[0].items():
            if tag in nested:
                below = (INTEROPERABILITY,) if tag == EXIF else ()
                with suppress(struct.error):
                    found[tag] = self.directory(self.number(row), below)
            elif row.kind in _TYPES and tag not in (EXIF, GPS, INTEROPERABILITY):
                kind = np.dtype(_TYPES[row.kind]).newbyteorder(self.order)
                length, data = row.length * kind.itemsize, row.field
                if length > len(data):
                    data = self._read(self._word.unpack(data)[0], length)
                if self.order == ">" and data.startswith(_UTF16):  # Its order is the file's.
                    text = np.frombuffer(data, "u2", len(data) // 2 - 4, len(_UTF16))
                    data = (_UTF16 + text.byteswap().tobytes()).ljust(len(data), b"\0")
                if 0 < length <= len(data):
                    found[tag] = Value(row.kind, np.frombuffer(data, kind, row.length))
        return found

    def rewrite(self, position: int, rows: dict[int, Row]) -> None:
        """Replace a directory by one that is no longer, and end the chain there."""
        table = b"".join(self._row.pack(tag, *row) for tag, row in sorted(rows.items()))
        self.file.seek(position)
        self.file.write(self._count.pack(len(rows)) + table + self._word.pack(0))

    def _read(self, position: int, length: int) -> bytes:
        self.file.seek(min(position, self.size))
        return self.file.read(max(0, min(length, self.size - position)))


def raw_bytes(directory: Directory, tag: int) -> bytes:
    """A tag's value as the file had it, or nothing."""
    return directory[tag].numbers.tobytes() if tag in directory else b""


def with_first(directory: Directory, tiff: bytes = b"II*\0\0\0\0\0") -> bytes:
    """A little-endian TIFF, by default an empty one, with a new first and only directory."""
    data = bytearray(tiff)
    struct.pack_into("<L", data, 4, _append(data, directory))
    return bytes(data)


def _append(data: bytearray, directory: Directory) -> int:
    def place(block: bytes) -> int:
        data.extend(bytes(len(data) % 2))
        data.extend(block)
        return len(data) - len(block)

    table = struct.pack("<H", len(directory))
    for tag, value in sorted(directory.items()):
        if isinstance(value, dict):
            value = Value.of(LONG, struct.pack("<L", _append(data, value)))
        block = value.numbers.astype(value.numbers.dtype.newbyteorder("<")).tobytes()
        field = block if len(block) <= 4 else struct.pack("<L", place(block))
        table += struct.pack("<HHL4s", tag, value.kind, len(value.numbers), field)
    return place(table + bytes(4))
