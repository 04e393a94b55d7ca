"""Streams a video through a function of its frames, keeping all else as it is."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from foanet_plugin import files
from foanet_plugin.errors import MediaError
from foanet_plugin.jobs import track
from foanet_plugin.media.containers import VIDEO_CONTAINERS
from foanet_plugin.media.pixels import MAX_PIXELS, Pixels

# Playlists are formats too, and would open other files and addresses.
_READ = dict(format_whitelist="mov,matroska,avi,mpegts", max_pixels=str(MAX_PIXELS))
_TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")
_EXACT, _FULL_CHROMA = 0x40002, 0x2000  # swscale's flags: bilinear with accurate rounding.
_RGB_SPACE, _BT709, _FULL_RANGE = 0, 1, 2


def encoder_settings(container: str) -> tuple[str, dict[str, str]]:
    """The codec and its options, at a quality where the loss is hard to see."""
    if container == "webm":
        return "libvpx-vp9", {"crf": "24", "b": "0", "cpu-used": "4", "row-mt": "1"}
    return "libx264", dict(crf="18", preset="faster")


def transcode(
    source: Path, target: Path, new_process: Callable[[], Callable[[Pixels], Pixels]]
) -> list[str]:
    """Pass each frame as upright RGB to its track's process, and name what could not be carried."""
    container = VIDEO_CONTAINERS.get(target.suffix.lower())
    if container is None:
        known = ", ".join(VIDEO_CONTAINERS)
        raise MediaError(f"Cannot write a video as {target}. End the name in one of {known}.")
    try:
        with (
            _open(source) as reader,
            files.atomic(target) as temporary,
            av.open(f"file:{temporary}", "w", container) as writer,
        ):
            _copy(source, reader, writer, new_process())
    except av.FFmpegError as error:
        raise MediaError(
            f"Cannot restore {source}: {error.strerror}. Check that it is a whole video."
        ) from error
    return []


def _open(source: Path) -> Any:
    # Tags need not be UTF-8. PyAV 19, which needs Python 3.12, allows that without being asked.
    lenient = dict(metadata_errors="replace") if int(av.__version__.split(".")[0]) < 19 else {}
    return av.open(f"file:{source}", options=_READ, **lenient)


def _copy(source: Path, reader: Any, writer: Any, process: Callable[[Pixels], Pixels]) -> None:
    video = reader.streams.best("video")
    if video is None:
        raise MediaError(f"{source} has no picture. Give a video.")
    with _open(source) as preview:
        first = next(preview.decode(preview.streams[video.index]), None)
    if first is None:
        raise MediaError(f"{source} has no frames. Give a whole video.")
    encoder = _Encoder(writer, video, first)
    copies = {}
    for stream in chain(reader.streams.audio, reader.streams.subtitles):
        try:
            copies[stream.index] = writer.add_stream_from_template(stream, opaque=True)
        except ValueError as error:
            raise MediaError(
                f"The {stream.type} of {source} does not fit in this format ({error}). "
                "Keep the extension, or write .mkv."
            ) from error
        copies[stream.index].metadata.update(stream.metadata)
    writer.metadata.update(reader.metadata)
    frames = _frames(source, reader, video, writer, copies)
    for frame in track(frames, source.name, video.frames or None):
        encoder.write(frame, process)
    writer.mux(encoder.encode(None))


def _frames(
    source: Path, reader: Any, video: Any, writer: Any, copies: dict[int, Any]
) -> Iterator[Any]:
    """Decode the video, and copy the other streams' packets as they pass."""
    reached = 0.0
    for packet in reader.demux():
        if packet.pts is not None:
            reached = max(reached, (packet.pts + (packet.duration or 0)) * packet.time_base)
        if packet.stream.index == video.index:
            yield from packet.decode()
        elif packet.stream.index in copies and packet.size:
            packet.stream = copies[packet.stream.index]
            writer.mux(packet)
    promised = (reader.duration or 0) / av.time_base
    if reached and reached < promised - min(1, 0.2 * promised):
        raise MediaError(
            f"{source} ends after {float(reached):.1f} of {promised:.1f} seconds. Copy it again."
        )


class _Encoder:
    """An output stream with the source's timing, rotation and colour."""

    def __init__(self, writer: Any, video: Any, first: Any) -> None:
        deep = first.format.components[0].bits > 8
        even = first.width % 2 == first.height % 2 == 0
        subsampled = even and first.format.chroma_width(2) == 1
        # With full chroma interpolation, swscale's 16-bit RGB comes out wrong.
        self.flags = _EXACT if deep else _EXACT | _FULL_CHROMA
        self.rgb_format = "rgb48le" if deep else "rgb24"
        self.turns = round(first.rotation / 90)
        self.tags = {name: getattr(first, name) for name in _TAGS}
        if first.format.is_rgb or first.format.has_palette or self.tags["colorspace"] == _RGB_SPACE:
            self.tags |= dict(colorspace=_BT709, color_range=_FULL_RANGE)

        codec, options = encoder_settings(writer.format.name)
        rate = video.guessed_rate or video.average_rate or Fraction(25)
        self.writer, self.stream = writer, writer.add_stream(codec, rate, options)
        context = self.context = self.stream.codec_context
        context.width, context.height = first.width, first.height
        context.pix_fmt = ("yuv420p" if subsampled else "yuv444p") + "10le" * deep
        context.time_base = self.stream.time_base = video.time_base
        context.thread_type = video.codec_context.thread_type = "AUTO"
        if video.sample_aspect_ratio:
            context.sample_aspect_ratio = video.sample_aspect_ratio
        if writer.format.name == "avi":  # It has no time stamps to put frames back in order.
            context.max_b_frames = 0
        for name, value in self.tags.items():
            setattr(context, name, value)
        if matrix := first.side_data.get("DISPLAYMATRIX"):
            self.stream.set_display_matrix(np.frombuffer(matrix, np.int32).tolist())
        self.to_rgb, self.from_rgb = VideoReformatter(), VideoReformatter()
        self.step = max(1, round(1 / (rate * video.time_base)))
        self.by_decoding_order = video.container.format.name == "avi"
        self.last_time: int | None = None
        self.durations: dict[int, int] = {}

    def write(self, frame: Any, process: Callable[[Pixels], Pixels]) -> None:
        size = self.context.width, self.context.height
        rgb = self.to_rgb.reformat(frame, *size, self.rgb_format, interpolation=self.flags)
        result = np.rot90(process(np.rot90(rgb.to_ndarray(), self.turns)), -self.turns)
        out = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(result), self.rgb_format)
        for name, value in self.tags.items():
            setattr(out, name, value)
        out = self.from_rgb.reformat(
            out,
            format=self.context.pix_fmt,
            dst_color_range=out.color_range,
            interpolation=self.flags,
        )
        time = frame.dts if self.by_decoding_order else frame.pts
        if self.last_time is not None and (time is None or time <= self.last_time):
            time = self.last_time + self.step
        out.pts = self.last_time = time or 0
        out.time_base = self.context.time_base
        self.durations[out.pts] = frame.duration or self.step
        self.writer.mux(self.encode(out))

    def encode(self, frame: Any) -> list[Any]:
        packets = self.stream.encode(frame)
        for packet in packets:
            packet.duration = self.durations.pop(packet.pts, self.step)
        return packets
