"""Encodes a picture track."""

from collections.abc import Callable
from fractions import Fraction
from itertools import count
from typing import Any

import av
from av.codec.context import Flags

from foanet_plugin.media.video.refusal import refusing
from foanet_plugin.media.video.storage import Storage

# How each encoder is told to choose its own profile and level.
_UNLIMITED = {
    "libx264": dict(level="-1", profile="high444"),
    "libvpx-vp9": dict(profile="unknown"),
    "libsvtav1": dict(level="unknown", profile="unknown"),
    "mpeg2video": dict(level="unknown", profile="unknown"),
}


class Encoder:
    """A picture track of the result.

    Args:
        writer: The result's container.
        storage: How to store the frames.
        rate: Their usual number in a second.
        time_base: The seconds in one tick of their times.
        inherit: Copies the parameters of the source's track into a new one.
        live: Whether each frame's packet is wanted at once.
    """

    def __init__(
        self,
        writer: Any,
        storage: Storage,
        rate: Fraction,
        time_base: Fraction,
        inherit: Callable[[Any], None],
        live: bool,
    ) -> None:
        self.writer, self.rate, self.time_base = writer, rate, time_base
        self.stream = writer.add_stream(storage.codec, rate)
        self.stream.time_base = time_base
        inherit(self.stream)
        self._timings: dict[int, tuple[int, int]] = {}
        self._last_dts: int | None = None
        self._previous: tuple[Any, int] = None, 0
        self._changes, self._live = 0, live
        self._open(self.stream.codec_context, storage)

    def change(self, storage: Storage) -> None:
        """Go on in another size. Its headers travel with its key frames."""
        self.write(None)
        self._changes += 1
        if storage.codec == "libx264":  # Its own number keeps the first headers valid for seeking.
            number = f"sps-id={self._changes % 31 + 1}"
            storage.options["x264-params"] = f"{number}:{storage.options['x264-params']}"
        self._open(av.CodecContext.create(storage.codec, "w"), storage)

    def write(self, frame: Any, time: int = 0, duration: int = 0) -> None:
        """Encode a frame, or after ``None`` all that are held back."""
        if self.writer.format.name == "vob" and frame is not None:
            self._fill(until=time)
            self._previous = frame, time
        self._encode(frame, time, duration)

    def _fill(self, until: int) -> None:
        """Repeat the last frame through a gap. A program stream does not stamp every frame."""
        frame, start = self._previous
        step = 1 / (self.rate * self.time_base)
        for n in range(1, int((until - start) / step + 0.25) if frame else 0):
            self._encode(frame, start + round(n * step), round(step))

    def _encode(self, frame: Any, time: int, duration: int) -> None:
        if frame is not None:
            frame.pts = next(self._numbers) if self._counts else time
            frame.time_base = self.context.time_base
            self._timings[frame.pts] = time, duration
        for packet in self.context.encode(frame):
            packet.stream, packet.time_base = self.stream, self.time_base
            early = packet.pts - packet.dts
            packet.pts, packet.duration = self._timings.pop(packet.pts)
            if self._counts:
                packet.dts = packet.pts - round(early / (self.rate * self.time_base))
            if self._last_dts is not None and packet.dts <= self._last_dts:
                packet.dts = self._last_dts + 1  # A new encoder starts before its first frame.
                packet.pts = max(packet.pts, packet.dts)
            self._last_dts = packet.dts
            self.writer.mux(packet)

    def _open(self, context: Any, storage: Storage) -> None:
        self.context, self.storage, form = context, storage, storage.form
        # First undo what was inherited from the source's codec.
        context.extradata, context.codec_tag, context.bit_rate = None, "\0" * 4, 0
        options = dict(bits_per_raw_sample="0", chroma_sample_location="unspecified")
        options |= _UNLIMITED.get(storage.codec, {})
        if storage.codec == "libx265" and self.writer.format.name in ("mp4", "mov"):
            context.codec_tag = "hvc1"  # Apple's players refuse the other name.
        options["field_order"] = form.first_field[0] * 2 if form.first_field else "progressive"
        if self._live and storage.codec in ("libx264", "libx265"):
            options["tune"] = "zerolatency"
        context.options = options | storage.options
        context.width, context.height = form.width, form.height
        context.pix_fmt, context.sample_aspect_ratio = storage.pixel_format, form.aspect
        # MPEG-2's encoder takes its frames by number, and the times are put back afterwards.
        self._counts, self._numbers = storage.codec == "mpeg2video", count()
        context.framerate = self.rate
        context.time_base = 1 / self.rate if self._counts else self.time_base
        context.thread_type = "SLICE" if self._live else "AUTO"  # Threads by frame hold frames.
        if form.first_field:
            context.flags |= Flags.interlaced_dct | Flags.interlaced_me
        form.colour.mark(context)
        with refusing(
            f"{storage.codec} cannot encode its {form.width}x{form.height} picture",
            "Write another format.",
        ):
            context.open()
