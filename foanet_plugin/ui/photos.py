"""Turns an upload into a preview or a restored file, with the command's reader and writer."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np
import psutil
import pyvips

from foanet_plugin import files
from foanet_plugin.errors import FoanetError, MediaError
from foanet_plugin.media import images
from foanet_plugin.media.formats import IMAGE_SUFFIXES
from foanet_plugin.media.pixels import Pixels, convert, shrink

Restore = Callable[[Pixels], Pixels]

_PREVIEW_SIDE = 1600
_FOLDER_PREFIX = "foanet-ui-"


class Upload(NamedTuple):
    """A file from the browser."""

    name: str
    content: bytes


class Download(NamedTuple):
    """A file for the browser, and what the upload held that it cannot."""

    name: str
    content: bytes
    lost: list[str]


class Box(NamedTuple):
    """A part of a picture, in pixels."""

    left: int
    top: int
    width: int
    height: int


def preview(
    upload: Upload, restore: Restore | None, box: Box | None
) -> tuple[bytes, tuple[int, int]]:
    """A PNG with the photo's alpha and colour profile, and the photo's height and width.

    The whole photo is restored before it is reduced or cut to the box: a model of noise or blur
    would do something else to a small copy.
    """
    with _private_file(upload.name) as source:
        picture = _read(source, upload)
    pixels = restore(picture.pixels) if restore else picture.pixels
    if box:
        shown = pixels[box.top : box.top + box.height, box.left : box.left + box.width]
    else:
        shown = shrink(pixels, _PREVIEW_SIDE)
    png = images.encode(replace(picture, pixels=convert(shown, np.uint8)), ".png")
    return png, pixels.shape[:2]


def restored(upload: Upload, restore: Restore) -> Download:
    """The result, in the photo's own format if that can be written and can hold it."""
    given = PurePath(upload.name)
    name = f"{given.stem}_restored{given.suffix}"
    with _private_file(upload.name) as source:
        picture = _read(source, upload)
        if source.suffix.lower() not in IMAGE_SUFFIXES:
            name += images.added_suffix(source)
        elif images.loses_alpha(picture, source):
            name += ".png"
    picture = replace(picture, pixels=restore(picture.pixels))
    with _private_file(name) as target:
        lost = images.write_picture(target, picture)
        return Download(name, target.read_bytes(), lost)


def clear_leftovers() -> None:
    """Delete what a server that was killed in the middle of a photo left behind."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*-*"):
        owner = folder.name.removeprefix(_FOLDER_PREFIX).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(folder, ignore_errors=True)  # It may be another user's.


def _read(source: Path, upload: Upload) -> images.Picture:
    files.write(source, upload.content)
    try:
        return images.read_picture(source)
    except MediaError as error:
        if not isinstance(error.__cause__, pyvips.Error):
            raise
        raise MediaError(
            f"Cannot read {source}: it is damaged, or is not a kind of image that can be read. "
            "Try another copy, or save it as JPEG or PNG."
        ) from error


@contextmanager
def _private_file(name: str) -> Iterator[Path]:
    """A path with this name's extension, deleted after the block. Errors call it by the name."""
    suffix = PurePath(name).suffix
    with tempfile.TemporaryDirectory(prefix=f"{_FOLDER_PREFIX}{os.getpid()}-") as folder:
        path = Path(folder, "photo" + (suffix[:16] if suffix[1:].isalnum() else ""))
        try:
            yield path
        except FoanetError as error:
            raise MediaError(str(error).replace(str(path), name)) from error
