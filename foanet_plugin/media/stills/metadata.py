"""A picture in memory: its pixels, and what goes with them from file to file."""

from dataclasses import dataclass, field

from foanet_plugin.media.pixels import Pixels
from foanet_plugin.media.stills.directories import Directory
from foanet_plugin.media.stills.iptc import Resource

# What several formats can hold and no result can, in the words that the user is told.
CLIP = "a motion photo's clip"
CREDENTIALS = "content credentials"
DEPTH_MAP = "a depth map or matte"
GAIN_MAP = "an HDR gain map"
MAKER_NOTES = "the camera maker's notes"
PREVIEW = "a preview or other smaller picture"


@dataclass
class Metadata:
    """What a file said about its picture. Writing brings it up to date."""

    exif: bytes = b""
    xmp: bytes = b""
    icc: bytes = b""
    iptc: list[Resource] = field(default_factory=list)
    #: Primaries and transfer function, as ITU-T H.273 numbers them.
    cicp: tuple[int, int] | None = None
    full_range: bool = True
    #: Pixels a millimetre, across and down the upright picture.
    resolution: tuple[float, float] = (72 / 25.4, 72 / 25.4)
    #: The EXIF orientation that the pixels have already been turned by.
    orientation: int = 1
    #: What the file held and no result can.
    lost: list[str] = field(default_factory=list)

    #: The file's format, which alone can hold ``blocks``, ``tags`` and ``blank``.
    origin: str = ""
    #: JPEG segments by their marker, or PNG chunks by their type.
    blocks: list[tuple[bytes, bytes]] = field(default_factory=list)
    #: TIFF tags that are not EXIF, and the samples that they mark as holding no data.
    tags: Directory = field(default_factory=dict)
    blank: Pixels | None = None
    #: What another format gets of those: their text by PNG's keywords, and a loss to name.
    texts: dict[str, str] = field(default_factory=dict)
    lost_elsewhere: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Picture:
    """Upright ``H x W x C`` pixels (grey or RGB, perhaps with alpha), and what to carry along."""

    pixels: Pixels
    metadata: Metadata = field(default_factory=Metadata)
