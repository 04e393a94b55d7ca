"""Reads and writes image files. ``stills`` has the formats."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

import pyvips

from foanet_plugin import files
from foanet_plugin.errors import FoanetError, MediaError
from foanet_plugin.media.formats import IMAGE_SUFFIXES, JPEG_SUFFIXES, RAW_SUFFIXES
from foanet_plugin.media.pixels import check_range, is_transparent
from foanet_plugin.media.stills import base, bmp, developing, heif, jpeg, png, tiff, webp
from foanet_plugin.media.stills.directories import MALFORMED
from foanet_plugin.media.stills.fitting import fitted
from foanet_plugin.media.stills.metadata import Picture

_WRITTEN: dict[str, base.Format] = {
    **dict.fromkeys(JPEG_SUFFIXES, jpeg.Jpeg()),
    **dict.fromkeys([".tif", ".tiff"], tiff.Tiff()),
    ".png": png.Png(),
    ".webp": webp.Webp(),
    ".bmp": bmp.Bmp(),
}


def read_picture(path: Path) -> Picture:
    """Read an image by its content, whatever its extension. CMYK and Lab become sRGB."""
    with _opened(path) as (form, file):
        picture = form.read(file)
    check_range(picture.pixels, str(path))
    return picture


def image_size(path: Path) -> tuple[int, int]:
    """The upright height and width, from the header."""
    with _opened(path) as (form, file):
        return form.size(file)


def added_suffix(path: Path) -> str:
    """The written format that suits an image in another one, judged from its header."""
    with suppress(FoanetError), _opened(path) as (form, file):
        if isinstance(form, developing.Raw | tiff.Tiff):
            return ".tif"
        image = form.header(file) if isinstance(form, heif.Heif | jpeg.Jpeg) else None
        if image is None or image.format != "uchar" or image.hasalpha():
            return ".png"
    return ".jpg"


def check_suffix(path: Path) -> None:
    """Refuse a name whose format cannot be written."""
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        known = ", ".join(sorted(IMAGE_SUFFIXES))
        raise MediaError(f"Cannot write an image as {path}. End the name in one of {known}.")


def loses_alpha(picture: Picture, path: Path) -> bool:
    """Whether writing under this name would lay transparent pixels on white."""
    return not _WRITTEN[path.suffix.lower()].holds_alpha and is_transparent(picture.pixels)


def write_picture(path: Path, picture: Picture) -> list[str]:
    """Write atomically, in the format that the extension names. Name what could not be carried."""
    check_suffix(path)
    form = _WRITTEN[path.suffix.lower()]
    try:
        picture = fitted(picture, form)
        files.write(path, form.encode(picture.pixels, picture.metadata))
    except pyvips.Error as error:
        raise MediaError(f"Cannot write {path}: {_reason(error)}. Try PNG or TIFF.") from error
    except base.RefusalError as error:
        raise MediaError(f"{path} {error}") from error
    return list(dict.fromkeys(picture.metadata.lost))


def encode(picture: Picture, suffix: str) -> bytes:
    """A file's bytes. What the format cannot hold is scaled (depth) or laid on white (alpha)."""
    form = _WRITTEN[suffix]
    picture = fitted(picture, form)
    return form.encode(picture.pixels, picture.metadata)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[base.Format, FileIO]]:
    base.complaints()  # Or an earlier file's would be given as this one's reason.
    try:
        with FileIO(path) as file:
            yield _format_of(file, path.suffix.lower()), file
    except base.RefusalError as error:
        raise MediaError(f"{path} {error}") from error
    except (pyvips.Error, OSError, SyntaxError, *MALFORMED) as error:
        raise MediaError(
            f"Cannot read {path}: {_reason(error)}. "
            "Replace it with a whole JPEG, PNG, TIFF, WebP, BMP, HEIC or AVIF file."
        ) from error


def _format_of(file: FileIO, suffix: str) -> base.Format:
    head = file.read(64)
    for start, written in ((jpeg.START, ".jpg"), (png.START, ".png"), (bmp.START, ".bmp")):
        if head.startswith(start):
            return _WRITTEN[written]
    if heif.is_heif(head):
        return heif.Heif()
    if suffix in RAW_SUFFIXES:
        return developing.Raw()
    if head.startswith(tiff.STARTS):
        if tiff.is_raw(file):
            return developing.Raw()
        return tiff.PackedLab() if tiff.is_packed_lab(file) else tiff.Tiff()
    return base.Format()


def _reason(error: Exception) -> str:
    if isinstance(error, struct.error | UnicodeError):
        return "it is cut short or damaged"
    text = getattr(error, "detail", None) or getattr(error, "strerror", None) or str(error)
    return text.strip().splitlines()[0].rstrip(".")
