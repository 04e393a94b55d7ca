"""Image files, through libvips; Pillow adds BMP."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyvips

from foanet_plugin import files
from foanet_plugin.errors import MediaError
from foanet_plugin.media.formats import IMAGE_SUFFIXES
from foanet_plugin.media.pixels import MAX_PIXELS, Pixels, colour, convert, has_alpha, peak

_JPEG = ("jpegsave_buffer", dict(Q=95))
_TIFF = ("tiffsave_buffer", dict(compression="deflate", predictor="horizontal", level=1))
_SAVERS: dict[str, tuple[str, dict[str, Any]]] = {
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".png": ("pngsave_buffer", dict(compression=2, filter="up")),
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".webp": ("webpsave_buffer", dict(Q=95, smart_subsample=True, exact=True)),
}
_KEPT = ("exif-", "icc-profile-data", "xmp-data", "iptc-data", "resolution-unit")

pyvips.cache_set_max(0)  # The cache would keep files open and whole images in memory.


@dataclass(frozen=True)
class Picture:
    """Upright ``H x W x C`` pixels (grey or RGB, perhaps with alpha), and what to carry along."""

    pixels: Pixels
    metadata: dict[str, tuple[int, Any]] = field(default_factory=dict)
    resolution: dict[str, float] = field(default_factory=dict)


def read_picture(path: Path) -> Picture:
    """Read an image by its content, whatever its extension. CMYK becomes sRGB."""
    with _opened(path) as image:
        if image.get_typeof("orientation") and image.get("orientation") != 1:
            image = image.copy_memory().autorot()
        kept = [name for name in image.get_fields() if name.startswith(_KEPT)]
        if image.interpretation in ("cmyk", "lab", "labs", "labq"):
            image = image.colourspace("rgb16" if image.format == "ushort" else "srgb")
            kept = [name for name in kept if name != "icc-profile-data"]
        if image.format not in ("uchar", "ushort", "float") or image.bands > 4:
            raise MediaError(
                f"{path} has {image.bands} channels of {image.format}. "
                "Save it as grey or RGB in 8 bits, 16 bits or 32-bit float."
            )
        metadata = {name: (image.get_typeof(name), image.get(name)) for name in kept}
        if "exif-data" in metadata:  # Or the old orientation inside it would be written again.
            metadata["orientation"] = pyvips.GValue.gint_type, 1
        pixels = image.numpy().reshape(image.height, image.width, image.bands)
        return Picture(pixels, metadata, dict(xres=image.xres, yres=image.yres))


def image_size(path: Path) -> tuple[int, int]:
    """The upright height and width, from the header."""
    with _opened(path) as image:
        sideways = image.get_typeof("orientation") and image.get("orientation") >= 5
        return (image.width, image.height) if sideways else (image.height, image.width)


def check_suffix(path: Path) -> None:
    """Refuse a name whose format cannot be written."""
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        known = ", ".join(sorted(IMAGE_SUFFIXES))
        raise MediaError(f"Cannot write an image as {path}. End the name in one of {known}.")


def write_picture(path: Path, picture: Picture) -> None:
    """Write atomically, in the format that the extension names."""
    check_suffix(path)
    try:
        files.write(path, encode(picture, path.suffix.lower()))
    except pyvips.Error as error:
        raise MediaError(f"Cannot write {path}: {_reason(error)}. Try PNG or TIFF.") from error


def encode(picture: Picture, suffix: str) -> bytes:
    """A file's bytes. What the format cannot hold is scaled (depth) or laid on white (alpha)."""
    pixels = picture.pixels
    if suffix == ".png" and pixels.dtype != np.uint8:
        pixels = convert(pixels, np.uint16)
    elif not suffix.startswith(".tif"):
        pixels = convert(pixels, np.uint8)
    if has_alpha(pixels) and suffix in (".jpg", ".jpeg", ".bmp"):
        opacity = convert(pixels[..., -1:], np.float32)
        pixels = np.rint(colour(pixels) * opacity + peak(np.uint8) * (1 - opacity)).astype(np.uint8)
    if suffix == ".bmp":
        from PIL import Image

        buffer = io.BytesIO()
        Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(buffer, "BMP")
        return buffer.getvalue()
    image = _to_vips(pixels).copy(**picture.resolution)
    for name, (kind, value) in picture.metadata.items():
        image.set_type(kind, name, value)
    saver, options = _SAVERS[suffix]
    return getattr(image, saver)(keep="all" if picture.metadata else "none", **options)


def _to_vips(pixels: Pixels) -> Any:
    height, width, bands = pixels.shape
    kind = {"uint8": "uchar", "uint16": "ushort", "float32": "float"}[pixels.dtype.name]
    spaces = ("grey16", "rgb16") if kind == "ushort" else ("b-w", "srgb")
    data = np.ascontiguousarray(pixels).data
    image = pyvips.Image.new_from_memory(data, width, height, bands, kind)
    return image.copy(interpretation=spaces[bands > 2])


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb", buffering=0) as file:
            is_bmp = file.read(2) == b"BM"
            file.seek(0)
            yield _open_bmp(path) if is_bmp else _open_vips(path, file.fileno())
    except (pyvips.Error, OSError, SyntaxError) as error:
        raise MediaError(
            f"Cannot read {path}: {_reason(error)}. "
            "Replace it with a whole JPEG, PNG, TIFF, WebP or BMP file."
        ) from error


def _open_vips(path: Path, descriptor: int) -> Any:
    source = pyvips.Source.new_from_descriptor(descriptor)
    image = pyvips.Image.new_from_source(source, "", access="sequential", fail_on="error")
    _check_size(path, image.width, image.height)
    if image.get_typeof("n-pages") and image.get("n-pages") > 1:
        second = pyvips.Image.new_from_source(source, "", page=1)
        if second.width >= image.width:  # A smaller second page is a preview.
            raise MediaError(f"{path} holds several pages or frames. Save each as its own file.")
    return image


def _open_bmp(path: Path) -> Any:
    from PIL.BmpImagePlugin import BmpImageFile

    with BmpImageFile(path) as bitmap:
        _check_size(path, *bitmap.size)
        mode = {"1": "L", "P": "RGB"}.get(bitmap.mode, bitmap.mode)
        return _to_vips(np.atleast_3d(np.asarray(bitmap.convert(mode))))


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise MediaError(
            f"{path} is {width}x{height}, above the limit of {MAX_PIXELS // 10**6} megapixels. "
            "Reduce it or cut it into parts."
        )


def _reason(error: Exception) -> str:
    text = getattr(error, "detail", None) or getattr(error, "strerror", None) or str(error)
    return text.strip().splitlines()[0].rstrip(".")
