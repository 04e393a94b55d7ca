"""What an image format is, and how libvips reads one."""

from io import FileIO
from typing import Any, ClassVar

import numpy as np
import pyvips

from foanet_plugin.media.pixels import MAX_PIXELS, Pixels
from foanet_plugin.media.stills.metadata import Metadata, Picture

LOADING = dict(access="sequential", fail_on="error")
SEVERAL = "holds several pages, frames or views. Save each as its own file."

pyvips.cache_set_max(0)  # The cache would keep files open and whole images in memory.


class RefusalError(Exception):
    """Why a file cannot be read whole, and the remedy. The file's name will go in front."""


class Format:
    """A kind of image file. This class itself reads whatever libvips knows."""

    name = "other"
    #: The sample types that are written. Others are scaled to the deepest integers among them.
    depths: ClassVar[list[str]] = ["uint8"]
    holds_alpha = True
    #: The fields of ``Metadata`` that are written.
    holds: ClassVar[set[str]] = {"exif", "xmp", "icc", "iptc"}

    def can_hold(self, name: str, length: int) -> bool:
        """Whether a field of ``Metadata`` is written when it takes this many bytes."""
        return name in self.holds

    def header(self, file: FileIO) -> Any:
        """The libvips image, not yet decoded."""
        return checked(pyvips.Image.new_from_source(source(file), "", **LOADING))

    def size(self, file: FileIO) -> tuple[int, int]:
        """The upright height and width."""
        image = self.header(file)
        sideways = field(image, "orientation", 1) >= 5
        return (image.width, image.height) if sideways else (image.height, image.width)

    def read(self, file: FileIO) -> Picture:
        """The whole picture."""
        image = self.header(file)
        if field(image, "n-pages", 1) > 1:
            raise RefusalError(SEVERAL)
        exif = field(image, "exif-data", b"").removeprefix(b"Exif\0\0")
        return decode(image, Metadata(exif, field(image, "xmp-data", b""), origin=self.name))

    def encode(self, pixels: Pixels, metadata: Metadata) -> bytes:
        """A file's bytes, from pixels and metadata that the format can hold."""
        raise NotImplementedError


def source(file: FileIO) -> Any:
    """The file from its start. By descriptor, as libvips reads options out of a name."""
    file.seek(0)
    return pyvips.Source.new_from_descriptor(file.fileno())


def content(file: FileIO) -> bytes:
    """All of the file's bytes."""
    file.seek(0)
    return file.readall()


def field(image: Any, name: str, default: Any) -> Any:
    """A libvips image's field, if it has it."""
    return image.get(name) if image.get_typeof(name) else default


def complaints() -> str:
    """Take what libvips has noted since the last error. All threads share the one list."""
    notes = pyvips.ffi.string(pyvips.vips_lib.vips_error_buffer())
    if notes:
        pyvips.vips_lib.vips_error_clear()
    return notes.decode(errors="replace")


def check_size(width: int, height: int) -> None:
    """Refuse an image above the limit."""
    if width * height > MAX_PIXELS:
        raise RefusalError(
            f"is {width}x{height}, above the limit of {MAX_PIXELS // 10**6} megapixels. "
            "Reduce it or cut it into parts."
        )


def checked(image: Any) -> Any:
    """The libvips image, if it is within the limit."""
    check_size(image.width, image.height)
    return image


def decode(image: Any, metadata: Metadata) -> Picture:
    """Upright grey or RGB pixels. Their profile, resolution and turn are added to ``metadata``."""
    metadata.orientation = field(image, "orientation", 1)
    across, down = image.xres, image.yres
    metadata.resolution = (down, across) if metadata.orientation >= 5 else (across, down)
    if metadata.orientation != 1:
        image = image.copy_memory().autorot()
    if image.interpretation in ("cmyk", "lab", "labs", "labq"):
        image = image.colourspace("rgb16" if image.format in ("ushort", "short") else "srgb")
    else:
        metadata.icc = field(image, "icc-profile-data", b"")
    if image.format not in ("uchar", "ushort", "float") or image.bands > 4:
        raise RefusalError(
            f"has {image.bands} channels of {image.format}. "
            "Save it as grey or RGB in 8 bits, 16 bits or 32-bit float."
        )
    return Picture(image.numpy().reshape(image.height, image.width, image.bands), metadata)


def save(saver: str, pixels: Pixels, metadata: Metadata, **options: Any) -> bytes:
    """Encode with the profile and resolution. The format adds the other metadata."""
    height, width, bands = pixels.shape
    kind = {"uint8": "uchar", "uint16": "ushort", "float32": "float"}[pixels.dtype.name]
    spaces = ("grey16", "rgb16") if kind == "ushort" else ("b-w", "srgb")
    xres, yres = metadata.resolution
    data = np.ascontiguousarray(pixels).data
    image = pyvips.Image.new_from_memory(data, width, height, bands, kind)
    image = image.copy(interpretation=spaces[bands > 2], xres=xres, yres=yres)
    if metadata.icc:
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", metadata.icc)
    return getattr(image, saver)(keep="icc" if metadata.icc else "none", **options)


def dots_an_inch(metadata: Metadata) -> list[int]:
    """The resolution across and down, as JPEG and BMP can hold it."""
    return [min(max(1, round(25.4 * x)), 65535) for x in metadata.resolution]


def profile(name: str) -> bytes:
    """One of libvips's own ICC profiles: ``srgb`` or ``p3``."""
    return pyvips.Operation.call("profile_load", name)
