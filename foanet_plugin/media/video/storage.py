"""Chooses how a picture track is stored."""

import os
import struct
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from foanet_plugin.media.video.form import BT709, FULL, HLG, LIMITED, PQ, RGB, Form
from foanet_plugin.media.video.refusal import RefusalError

_MPEG2_RATES = {24, 25, 30, 50, 60, *(Fraction(1000 * rate, 1001) for rate in (24, 30, 60))}


class Storage(NamedTuple):
    """An encoder with its options, and the form in which it stores frames."""

    codec: str
    options: dict[str, str]
    pixel_format: str
    form: Form

    @property
    def is_resizable(self) -> bool:
        """Whether players follow a change of size midway, and can still seek."""
        return self.codec in ("libx264", "libvpx-vp9")


def encoder_settings(container: str) -> tuple[str, dict[str, str]]:
    """The codec and its options, at a quality where the loss is hard to see."""
    if container == "webm":
        return "libvpx-vp9", {"crf": "24", "b": "0", "cpu-used": "4", "row-mt": "1"}
    return "libx264", dict(crf="18", preset="faster")


def choose(container: str, form: Form, rate: Fraction, side_data: dict[str, bytes]) -> Storage:
    """The storage that keeps the most of a form in a container."""
    if container in ("nut", "yuv4mpegpipe"):
        return _raw(container, form)
    if form.alpha and container in ("matroska", "avi"):
        pixel_format = "gbrap16le" if form.bits > 8 else "bgra"
        colour = form.colour._replace(colorspace=RGB, color_range=FULL)
        return Storage("ffv1", dict(level="3"), pixel_format, replace(form, colour=colour))
    if form.colour.colorspace == RGB:
        if form.alpha and container == "mov" and form.bits <= 8 and not form.first_field:
            return Storage("png", {}, "rgba", form)
        form = replace(form, colour=form.colour._replace(colorspace=BT709))
    if form.alpha and container == "mov":
        options = dict(profile="4444", global_quality="236")  # A fixed quantiser of 2.
        return Storage("prores_ks", options, "yuva444p10le", _limited(form, bits=10))
    if container == "webm":
        return _for_webm(form, side_data)
    form = replace(form, alpha=False, bits=10 if form.bits > 8 else 8)
    if container == "vob" and _suits_mpeg2(form, rate):
        options = dict(qmin="2", qmax="2", g="15", bf="2")
        return Storage("mpeg2video", options, "yuv420p", _limited(form, bits=8))
    mastering, light = _mastering(side_data), _light_levels(side_data)
    if container in ("mp4", "mov", "matroska", "mpegts") and _suits_hevc(form):
        hdr = _joined({"log-level": "error", "master-display": mastering, "max-cll": light})
        options = {"crf": "18", "preset": "superfast", "x265-params": hdr}
        return Storage("libx265", options, _yuv(form), form)
    codec, options = encoder_settings(container)
    order = {f"{form.first_field[0]}ff": "1"} if form.first_field else {}
    options["x264-params"] = _joined({"mastering-display": mastering, "cll": light, **order})
    if has_camcorder_data(side_data):
        options["udu_sei"] = "1"
    if container == "avi":  # It has no time stamps to put frames back in order.
        options["bf"] = "0"
    return Storage(codec, options, _yuv(form), form)


def has_camcorder_data(side_data: dict[str, bytes]) -> bool:
    """Whether frames have the message in which AVCHD keeps the date and the place."""
    return b"MDPM" in side_data.get("SEI_UNREGISTERED", b"")


def _raw(container: str, form: Form) -> Storage:
    if form.colour.colorspace == RGB or (form.alpha and container == "nut"):
        pixel_format = (("rgb24", "rgba"), ("rgb48le", "rgba64le"))[form.bits > 8][form.alpha]
        colour = form.colour._replace(colorspace=RGB, color_range=FULL)
        return Storage("rawvideo", {}, pixel_format, replace(form, colour=colour))
    form = replace(form, alpha=False, bits=10 if form.bits > 8 else 8)
    if container == "nut" and form.colour.color_range == FULL:  # It has no tag for the range.
        form = _limited(form, form.bits)
    return Storage("rawvideo", {}, f"yuv{form.chroma}p" + "10le" * (form.bits > 8), form)


def _for_webm(form: Form, side_data: dict[str, bytes]) -> Storage:
    if form.first_field:
        raise RefusalError("it is interlaced, which WebM cannot hold. Write .mkv or .mp4.")
    codec, options = encoder_settings("webm")
    if form.alpha:
        return Storage(codec, options, "yuva420p", _limited(form, bits=8))
    if form.bits > 8 and form.width % 2 == form.height % 2 == 0:  # PyAV's VP9 has only 8 bits.
        os.environ.setdefault("SVT_LOG", "1")  # Its one way of being told to print only errors.
        hdr = {"mastering-display": _mastering(side_data, whole=False)}
        hdr["content-light"] = _light_levels(side_data)
        options = {"crf": "20", "preset": "8", "svtav1-params": _joined(hdr)}
        return Storage("libsvtav1", options, "yuv420p10le", replace(form, bits=10))
    form = replace(form, bits=8)
    return Storage(codec, options, _yuv(form), form)


def _limited(form: Form, bits: int) -> Form:
    return replace(form, bits=bits, colour=form.colour._replace(color_range=LIMITED))


def _yuv(form: Form) -> str:
    """4:2:0, which every player shows, unless the size or a master's chroma needs more."""
    chroma = "420"
    if form.chroma == "444" or form.width % 2 or form.height % 2:
        chroma = "444"
    elif (form.chroma == "422" and form.bits > 8) or (form.first_field and form.height % 4):
        chroma = "422"
    return f"yuv{chroma}p" + "10le" * (form.bits > 8)


def _suits_hevc(form: Form) -> bool:
    """Phones and televisions show HDR only from HEVC."""
    is_hdr = form.bits > 8 and form.colour.color_trc in (PQ, HLG)
    return is_hdr and not form.first_field and min(form.width, form.height) >= 16


def _suits_mpeg2(form: Form, rate: Fraction) -> bool:
    shape = form.aspect * form.width / form.height
    stated = form.aspect in (0, 1) or any(abs(shape / s - 1) < 0.03 for s in (4 / 3, 16 / 9))
    small = max(form.width, form.height) < 4096
    return stated and small and form.bits <= 8 and rate in _MPEG2_RATES


def _mastering(side_data: dict[str, bytes], whole: bool = True) -> str | None:
    """An AVMasteringDisplayMetadata for an encoder: in whole steps, or else as it is."""
    data = side_data.get("MASTERING_DISPLAY_METADATA", bytes(88))
    *ratios, has_primaries, has_luminance = struct.unpack_from("22i", data)
    if not (has_primaries and has_luminance):
        return None
    values = [n / (d or 1) for n, d in zip(ratios[::2], ratios[1::2], strict=True)]
    if whole:
        values = [round(value * (50000 if n < 8 else 10000)) for n, value in enumerate(values)]
    return "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})".format(*values)


def _light_levels(side_data: dict[str, bytes]) -> str | None:
    """An AVContentLightMetadata for an encoder."""
    data = side_data.get("CONTENT_LIGHT_LEVEL")
    return "{},{}".format(*struct.unpack_from("2I", data)) if data else None


def _joined(parameters: dict[str, str | None]) -> str:
    return ":".join(f"{name}={value}" for name, value in parameters.items() if value)
