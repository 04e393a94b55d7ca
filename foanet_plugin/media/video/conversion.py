"""Turns a decoded frame into what a process takes, and its result into the frame to encode."""

from collections.abc import Callable
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from foanet_plugin.media.pixels import Pixels, peak
from foanet_plugin.media.planes import Coding, Orientation, Planes
from foanet_plugin.media.video.form import FULL, RESERVED, RGB, UNSPECIFIED, Colour, Form
from foanet_plugin.media.video.graphs import Filters
from foanet_plugin.media.video.refusal import RefusalError

#: Gives a frame like the one that it is given: upright RGB or RGBA, or ``Planes`` if it takes them.
Process = Callable[[Any], Any]

_EXACT, _FULL_CHROMA = 0x40002, 0x2000  # swscale's flags: bilinear with accurate rounding.
_PLANAR = "yuv420p", "yuv420p10le"
_UNTAGGED = Colour(UNSPECIFIED, 0, UNSPECIFIED, UNSPECIFIED)


class Converter:
    """Takes frames of one form through a process, to frames of another.

    Args:
        source: The form of the decoded frames.
        target: The form to encode. A frame of another shape is fitted within it, between bars.
        pixel_format: The encoder's pixel format.
        orientation: How the source is shown.
        upright: Whether the result stays as it is shown, for a container that cannot turn it.
        annotated: Whether frames have data of their own, such as captions, to take along.
    """

    def __init__(
        self,
        source: Form,
        target: Form,
        pixel_format: str,
        orientation: Orientation,
        upright: bool,
        annotated: bool,
    ) -> None:
        self.source, self.target, self.pixel_format = source, target, pixel_format
        self.orientation, self.upright, self.annotated = orientation, upright, annotated
        deep = source.bits > 8
        # With full chroma interpolation, swscale's 16-bit RGB comes out wrong.
        self.flags = _EXACT if deep else _EXACT | _FULL_CHROMA
        formats = ("rgb48le", "rgba64le") if deep else ("rgb24", "rgba")
        self.rgb_format = formats[source.alpha or target.alpha]
        self.size = _fit(
            source, target.transposed() if upright and orientation.transposed else target
        )
        self.to_rgb, self.from_rgb = VideoReformatter(), VideoReformatter()
        self.mark_fields = Filters(f"setfield={(source.first_field or 'top')[0]}ff")
        self._by_field: dict[tuple[Any, ...], Filters] = {}

    def keeps_planes(self, frame: Any) -> bool:
        """Whether a frame is stored just as its result will be, so that it needs no conversion."""
        source, target = self.source, self.target
        # Captions stay only in the frame that came with them, whose format cannot be renamed.
        name = frame.format.name if self.annotated else frame.format.name.replace("yuvj", "yuv")
        return (
            name == self.pixel_format
            and name in _PLANAR
            and (frame.width, frame.height) == self.size == (target.width, target.height)
            and frame.width % 2 == frame.height % 2 == 0
            and Colour.of(frame)[:2] == source.colour[:2] == target.colour[:2]
            and not (source.first_field or self.upright)
        )

    def through_planes(self, frame: Any, process: Process) -> Any:
        """The result of a frame that ``keeps_planes``."""
        colour, bits = self.target.colour, self.source.bits
        full = colour.color_range == FULL or frame.format.name == "yuvj420p"
        coding = Coding.of(colour.colorspace, full, bits)
        result = process(Planes(_samples(frame, bits), coding, self.orientation))
        if self.annotated:
            frame.make_writable()
            frame.pict_type = 0
        else:
            frame = av.VideoFrame(frame.width, frame.height, self.pixel_format)
        for plane, new in zip(_samples(frame, bits), result.samples, strict=True):
            plane[...] = new
        colour.mark(frame)
        return frame

    def through_rgb(self, frame: Any, process: Process) -> Any:
        """The result of any frame."""
        rgb = self._rgb(frame)
        pixels = rgb.to_ndarray()
        if self.source.alpha > self.target.alpha and pixels[..., 3].min() < peak(pixels.dtype):
            raise RefusalError(
                "it is partly transparent, which this format cannot hold. "
                "Write .mov, .mkv or .webm."
            )
        result = process(self.orientation.shown(pixels))
        if not self.upright:
            result = self.orientation.stored(result)
        return self._stored(self._frame(self._padded(result), like=rgb))

    def _rgb(self, frame: Any) -> Any:
        colour = Colour.of(frame)
        if colour.colorspace in (RGB, RESERVED):
            colour = colour._replace(colorspace=self.source.colour.colorspace)
        if self.source.first_field:
            if not frame.interlaced_frame:
                frame = self.mark_fields(frame)
            frame = self._fields(frame, self.size, _full_height(frame.format.name))
        _matrix_only(colour).mark(frame)
        return self.to_rgb.reformat(frame, *self.size, self.rgb_format, interpolation=self.flags)

    def _stored(self, rgb: Any) -> Any:
        colour, interlaced = self.target.colour, self.source.first_field
        _matrix_only(colour).mark(rgb)
        frame = self.from_rgb.reformat(
            rgb,
            format=_full_height(self.pixel_format) if interlaced else self.pixel_format,
            dst_color_range=colour.color_range,
            interpolation=self.flags,
        )
        if interlaced:
            frame = self._fields(frame, (frame.width, frame.height), self.pixel_format)
        colour.mark(frame)
        return frame

    def _fields(self, frame: Any, size: tuple[int, int], pixel_format: str) -> Any:
        """Resample each field on its own. PyAV would mix the colours of the two."""
        key = (*size, pixel_format)
        if key == (frame.width, frame.height, frame.format.name):
            return frame
        scale = "scale=w={}:h={}:interl=1:flags=bilinear+accurate_rnd".format(*size)
        _UNTAGGED.mark(frame)  # So that no colour is converted.
        return self._by_field.setdefault(key, Filters(scale, f"format={pixel_format}"))(frame)

    def _padded(self, pixels: Pixels) -> Pixels:
        rows, columns = self.target.height - pixels.shape[0], self.target.width - pixels.shape[1]
        if not rows and not columns:
            return pixels
        top, left = rows // 4 * 2, columns // 4 * 2  # Even, to keep the order of fields.
        return np.pad(pixels, ((top, rows - top), (left, columns - left), (0, 0)))

    def _frame(self, pixels: Pixels, like: Any) -> Any:
        if not (self.annotated or like.interlaced_frame):
            return av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(pixels), self.rgb_format)
        # PyAV cannot set a frame's field order or captions, so the old frame gets the new pixels.
        frame = like.reformat(pixels.shape[1], pixels.shape[0])
        frame.make_writable()
        frame.pict_type = 0
        plane, size = frame.planes[0], pixels.itemsize
        strides = plane.line_size, pixels.shape[2] * size, size
        np.ndarray(pixels.shape, pixels.dtype, plane, strides=strides)[...] = pixels
        return frame


def _samples(frame: Any, bits: int) -> tuple[Pixels, ...]:
    """Views of a frame's planes, without the padding at the ends of their rows."""
    kind = np.dtype("<u2" if bits > 8 else "u1")
    return tuple(
        np.ndarray((p.height, p.width), kind, p, strides=(p.line_size, kind.itemsize))
        for p in frame.planes
    )


def _matrix_only(colour: Colour) -> Colour:
    """Swscale needs no other tags, and refuses some of their values."""
    return colour._replace(color_primaries=UNSPECIFIED, color_trc=UNSPECIFIED)


def _full_height(pixel_format: str) -> str:
    """The nearest format that has chroma in every row."""
    return pixel_format.replace("420p", "422p")


def _fit(source: Form, target: Form) -> tuple[int, int]:
    """The largest size within the target at which the source keeps its shape."""
    width = source.width * (source.aspect or 1) / (target.aspect or 1)
    if width * target.height >= target.width * source.height:
        return target.width, _even(target.width * source.height / width, target.height)
    return _even(width * target.height / source.height, target.width), target.height


def _even(length: Any, limit: int) -> int:
    return limit if length > limit - 1 else max(2, 2 * round(length / 2))
