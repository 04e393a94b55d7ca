"""HEIC and AVIF, which share a container. libvips's wheel decodes AVIF, and pillow-heif HEIC."""

import re
from io import FileIO
from typing import Any

import numpy as np

from foanet_plugin.media.pixels import Pixels, peak
from foanet_plugin.media.stills import base, exif
from foanet_plugin.media.stills.metadata import CLIP, DEPTH_MAP, GAIN_MAP, Metadata, Picture

_STILLS = {b"heic", b"heix", b"avif", b"mif1"}
_SEQUENCES = {b"msf1", b"avis", b"hevc"}


def is_heif(head: bytes) -> bool:
    """By a file's first bytes."""
    return bool(_brands(head) & (_STILLS | _SEQUENCES))


class Heif(base.Format):
    """Only read."""

    name = "HEIF"

    def read(self, file: FileIO) -> Picture:
        import pillow_heif

        data = base.content(file)
        if _brands(data) & _SEQUENCES:
            raise base.RefusalError(base.SEVERAL)
        image = self.header(file)
        try:
            _check_item_names(data)
            container = pillow_heif.open_heif(data, convert_hdr_to_8bit=False)
            if len(container) > 1:
                raise base.RefusalError(base.SEVERAL)
            is_av1 = base.field(image, "heif-compression", "") == "av1"
            pixels = base.decode(image, Metadata()).pixels if is_av1 else np.array(container[0])
        except (ValueError, EOFError, RuntimeError) as error:
            raise OSError(str(error)) from error
        pixels = np.atleast_3d(pixels)
        if pixels.dtype == np.uint16:  # The bits were only shifted up, which falls short of white.
            pixels = pixels | pixels >> container.info["bit_depth"]
        if container.premultiplied_alpha:
            pixels = _unpremultiplied(pixels)
        return Picture(pixels, _metadata_of(container.info, data))


def _brands(data: bytes) -> set[bytes]:
    box = data[8 : min(int.from_bytes(data[:4], "big"), 256)] if data[4:8] == b"ftyp" else b""
    return {box[start : start + 4] for start in range(0, len(box), 4)}


def _check_item_names(data: bytes) -> None:
    """pillow-heif crashes the process on an item whose type is not UTF-8."""
    for item in re.finditer(rb"infe(?:\x02\0\0.{5}|\x03\0\0.{7})", data, re.DOTALL):
        start = item.start() - 4
        names = data[item.end() : start + int.from_bytes(data[start : item.start()], "big")]
        if "\ufffd" in names.decode(errors="replace"):
            raise ValueError("its list of items is damaged")


def _metadata_of(info: dict[str, Any], data: bytes) -> Metadata:
    block = (info["exif"] or b"").removeprefix(b"Exif\0\0")
    # The container's own turn has been made. EXIF only repeats it.
    metadata = Metadata(
        block,
        info.get("xmp", b""),
        info.get("icc_profile", b""),
        orientation=exif.orientation(block),
    )
    if tags := info.get("nclx_profile"):
        metadata.cicp = tags["color_primaries"], tags["transfer_characteristics"]
    metadata.lost = [GAIN_MAP if "gainmap" in name else DEPTH_MAP for name in info["aux"]]
    metadata.lost += [DEPTH_MAP] if info["depth_images"] else []
    metadata.lost += [GAIN_MAP] if b"tmap" in _brands(data) else []
    metadata.lost += [CLIP] if b"ftypmp4" in data or b"ftypisom" in data else []
    return metadata


def _unpremultiplied(pixels: Pixels) -> Pixels:
    white, alpha = peak(pixels.dtype), pixels[..., -1:]
    colours = np.rint(pixels[..., :-1] * (np.float32(white) / np.maximum(alpha, 1))).clip(0, white)
    return np.concatenate([colours.astype(pixels.dtype), alpha], axis=2)
