"""IPTC, and the list of Photoshop resources that it travels in."""

import struct
from typing import NamedTuple

RECORDS = 0x0404
#: Thumbnails, and copies of the profile, EXIF and XMP.
_STALE = (0x0409, 0x040C, 0x040F, 0x0422, 0x0423, 0x0424)


class Resource(NamedTuple):
    """One numbered block. The one numbered ``RECORDS`` is IPTC itself."""

    number: int
    data: bytes
    name: bytes = b""


def unpack(block: bytes) -> list[Resource]:
    """The resources that stay true of a result, from a list of them or from bare IPTC."""
    if block.startswith(b"\x1c"):
        return [Resource(RECORDS, block)]
    found, at = [], 0
    while block[at : at + 4] == b"8BIM" and at + 12 <= len(block):
        number, name_length = struct.unpack_from(">HB", block, at + 4)
        start = at + 12 + name_length // 2 * 2
        length = int.from_bytes(block[start - 4 : start], "big")
        found.append(Resource(number, block[start : start + length], block[at + 7 :][:name_length]))
        at = start + length + length % 2
    return [resource for resource in found if resource.number not in _STALE]


def pack(resources: list[Resource]) -> bytes:
    """Undo ``unpack``."""
    return b"".join(
        struct.pack(f">4sH{len(name) // 2 * 2 + 2}pL", b"8BIM", number, name, len(data))
        + data
        + bytes(len(data) % 2)
        for number, data, name in resources
    )
