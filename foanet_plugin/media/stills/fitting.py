"""Fits a picture to the format that it is written in: nothing stale, and every loss named."""

from dataclasses import replace

import numpy as np

from foanet_plugin.media.pixels import Pixels, colour, convert, has_alpha, is_transparent, peak
from foanet_plugin.media.stills import base, exif, iptc, xmp
from foanet_plugin.media.stills.directories import MALFORMED
from foanet_plugin.media.stills.metadata import Metadata, Picture

_NAMES = dict(exif="EXIF", xmp="XMP", icc="a colour profile", iptc="IPTC")
# ITU-T H.273's numbers for what is shown as sRGB: BT.709, unspecified, BT.601, and sRGB itself.
_PLAIN_PRIMARIES, _PLAIN_TRANSFERS, _DISPLAY_P3 = (1, 2, 5, 6), (1, 2, 6, 13), 12


def fitted(picture: Picture, form: base.Format) -> Picture:
    """What to encode. Its ``metadata.lost`` is a new list, of all that is left behind."""
    pixels, metadata = picture.pixels, replace(picture.metadata, lost=[*picture.metadata.lost])
    if pixels.dtype.name not in form.depths:
        pixels = convert(pixels, np.uint16 if "uint16" in form.depths else np.uint8)
    if has_alpha(pixels) and not form.holds_alpha:
        metadata.lost += ["transparency (laid on white)"] if is_transparent(pixels) else []
        pixels = _on_white(pixels)
    if metadata.cicp and "cicp" not in form.holds:
        metadata.icc = metadata.icc or _profile_for(*metadata.cicp)
    _update(metadata, pixels, form)
    for name, loss in _NAMES.items():
        block = iptc.pack(metadata.iptc) if name == "iptc" else getattr(metadata, name)
        if block and not form.can_hold(name, len(block)):
            metadata.lost.append(loss)
            setattr(metadata, name, getattr(Metadata(), name))
    return Picture(pixels, metadata)


def _update(metadata: Metadata, pixels: Pixels, form: base.Format) -> None:
    is_turned, stale = metadata.orientation != 1, [*xmp.ATTACHED]
    stale += [*xmp.POSITIONAL] if is_turned else []
    stale += [xmp.ORIENTATION] if is_turned or metadata.exif else []
    if metadata.origin != form.name:
        stale.append(xmp.EXTENSION)
        metadata.lost += metadata.lost_elsewhere
        metadata.blocks, metadata.tags, metadata.blank = [], {}, None
        if metadata.texts:
            metadata.xmp, lost = xmp.with_texts(metadata.xmp, metadata.texts)
            metadata.lost += lost
    metadata.xmp, lost = xmp.without(metadata.xmp, stale)
    metadata.lost += lost
    if metadata.exif:
        try:
            height, width, _ = pixels.shape
            metadata.exif = exif.updated(metadata.exif, height, width, metadata.orientation)
        except MALFORMED:
            metadata.exif = b""
            metadata.lost.append("damaged EXIF")


def _on_white(pixels: Pixels) -> Pixels:
    opacity = convert(pixels[..., -1:], np.float32)
    return np.rint(colour(pixels) * opacity + peak(np.uint8) * (1 - opacity)).astype(np.uint8)


def _profile_for(primaries: int, transfer: int) -> bytes:
    if transfer in _PLAIN_TRANSFERS and primaries in (*_PLAIN_PRIMARIES, _DISPLAY_P3):
        return base.profile("p3") if primaries == _DISPLAY_P3 else b""
    raise base.RefusalError("cannot describe the picture's HDR or wide colours. Write it as PNG.")
