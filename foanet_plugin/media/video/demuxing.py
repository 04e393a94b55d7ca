"""Opens a video, says what tracks it has, and reads its packets."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.stream import Disposition

from foanet_plugin.media.containers import PIPE
from foanet_plugin.media.pixels import MAX_PIXELS
from foanet_plugin.media.video.form import Colour, side_data
from foanet_plugin.media.video.refusal import RefusalError, refusing

_LIMIT = dict(max_pixels=str(MAX_PIXELS))
# Playlists are formats too, and would open other files and addresses.
_READ = dict(format_whitelist="mov,matroska,avi,mpegts,mpeg", **_LIMIT)
# A stream is sized up from its first half second, which holds back only its first frames.
_READ_LIVE = dict(
    format_whitelist=_READ["format_whitelist"] + ",nut,yuv4mpegpipe,flv",
    analyzeduration="500000",
    fpsprobesize="0",
    **_LIMIT,
)
_ALPHA_DECODERS = dict(vp8="libvpx", vp9="libvpx-vp9")  # FFmpeg's own leave alpha out.


def fraction(ratio: Any) -> Fraction:
    """One of PyAV's ratios, whose type depends on its version. An unset one is 0."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)


def codec_name(stream: Any) -> str | None:
    """The name of a track's codec, if there is a decoder for it."""
    return stream.codec_context and stream.codec_context.codec.canonical_name


def is_cover(stream: Any) -> bool:
    """Whether a video track is only a still that stands for the file."""
    return Disposition.attached_pic in stream.disposition


def is_readable(stream: Any) -> bool:
    """Whether a sound track has a decoder. A broadcast also declares tracks that it never sends."""
    return bool(stream.codec_context and stream.codec_context.sample_rate)


@contextmanager
def opened(path: Path) -> Iterator[Source]:
    """Open a video for one pass."""
    source: Any
    if path == PIPE:
        remedy = "Send video, as with ffmpeg's -f nut. Name a photo or a whole file by its path."
        # Read through Python, which then acts on a signal while the stream is silent.
        source, options = open(sys.stdin.fileno(), "rb", 0, closefd=False), _READ_LIVE  # noqa: SIM115
    else:
        remedy = "Check that it is a whole video, and no playlist."
        source, options = f"file:{path}", _READ
    with refusing("it cannot be opened", remedy):
        reader = av.open(source, "r", options=options)
    with reader:
        yield Source(reader, is_live=path == PIPE)


class Opening(NamedTuple):
    """A picture track's first frame, and what is known of the track by then."""

    frame: Any
    side_data: dict[str, bytes]
    has_dolby_vision: bool
    #: The field order that the container states, which simple codecs leave to it.
    first_field: str | None

    @classmethod
    def of(cls, frame: Any, decoder: Any, account: str) -> Opening:
        data = side_data(frame)
        dolby = "DOVI configuration record" in account or "DOVI_RPU_BUFFER" in data
        order = re.match(r".*\b(top|bottom) (coded )?first", account)
        return cls(frame, data, dolby, order[1] if order and decoder.codec.intra_only else None)


class Source:
    """A video that is open for reading. A live one can be read only once, and may end anywhere."""

    def __init__(self, reader: Any, is_live: bool) -> None:
        self.reader, self.is_live = reader, is_live
        self._held: list[Any] = []  # What ``openings`` has taken from a live one.
        self.family = reader.format.name.split(",")[0]
        #: Whether its times are readings of a running clock, which may start anywhere and jump.
        self.is_clocked = self.family in ("mpegts", "mpeg")
        self.pictures = [stream for stream in reader.streams.video if not is_cover(stream)]
        self.sounds = [stream for stream in reader.streams.audio if is_readable(stream)]

    @property
    def start(self) -> Fraction:
        """The time of the first picture or sound, in seconds."""
        streams = (s for s in self.pictures + self.sounds if s.start_time is not None)
        first = min((s.start_time * fraction(s.time_base) for s in streams), default=Fraction(0))
        return first if self.is_clocked else max(first, Fraction(0))

    def packets(self) -> Iterator[Any]:
        """Every packet, without the empty ones that PyAV adds at the end."""
        remedy = "Send it in a form that streams, as with ffmpeg's -f nut."
        with refusing("it is damaged", remedy if self.is_live else "Copy it again."):
            yield from takewhile(lambda p: p.size or p.dts is not None, self.reader.demux())

    def whole(self) -> Iterator[Any]:
        """Every packet, and a refusal if some of the file is missing or was passed over."""
        if self.is_live:
            while self._held:
                yield self._held.pop(0)
            yield from (packet for packet in self.packets() if packet.size)
            return
        for stream in self.reader.streams if self.family == "mov" else ():
            index = stream.index_entries
            if len(index) and (last := index[len(index) - 1]).pos + last.size > self.reader.size:
                raise RefusalError("it is cut short. Copy it again.")
        ends: dict[int, int] = {}
        for packet in self.packets():
            if packet.pts is not None:
                end = packet.pts + (packet.duration or 0)
                ends[packet.stream_index] = max(end, ends.get(packet.stream_index, end))
            if packet.size:
                yield packet
        if self.is_clocked:
            self._check_for_late_tracks()
            return
        streams = self.reader.streams
        reached = max((end * fraction(streams[n].time_base) for n, end in ends.items()), default=0)
        promised = (self.reader.duration or 0) / av.time_base
        if reached and reached < promised - min(1, 0.2 * promised):
            raise RefusalError(
                f"it ends after {float(reached):.1f} of {promised:.1f} seconds. Copy it again."
            )

    def openings(self) -> dict[int, Opening]:
        """The opening of each picture track that has any packets, by the track's index."""
        decoders = {stream.index: Decoder(stream, False, self.is_live) for stream in self.pictures}
        found, seen = {}, set()
        for packet in self.packets():
            self._held += [packet] * (self.is_live and packet.size > 0)
            if (index := packet.stream_index) in decoders and index not in found and packet.size:
                seen.add(index)
                if frames := decoders[index].decode(packet):
                    found[index] = frames[0]
                if len(found) == len(decoders):
                    break
        for index in seen - set(found):
            if not (frames := decoders[index].decode(None)):
                raise RefusalError("no frame of it can be decoded. Give a whole video.")
            found[index] = frames[0]
        for index in found if self.is_live else ():
            decoders[index].context.flush_buffers()  # It will get these packets again.
        accounts = self._described()
        return {
            index: Opening.of(found[index], decoders[index].context, accounts.get(index, ""))
            for index in sorted(found)
        }

    def _described(self) -> dict[int, str]:
        """FFmpeg's account of each picture and sound track. It has facts that PyAV does not."""
        level = av.logging.get_level()
        av.logging.set_level(av.logging.INFO)
        try:
            summary = self.reader.dumps_format()
        finally:
            av.logging.set_level(level)
        parts = re.split(r"^ {2,4}Stream #0:(\d+)\S*: ", summary, flags=re.MULTILINE)
        tracks = zip(map(int, parts[1::2]), parts[2::2], strict=True)
        return {index: text for index, text in tracks if text.startswith(("Video", "Audio"))}

    def _check_for_late_tracks(self) -> None:
        """PyAV passes over the tracks that begin after it has opened the file."""
        if any(index >= len(self.reader.streams) for index in self._described()):
            raise RefusalError(
                "a new picture or sound track begins midway, as when unlike recordings are "
                "joined. Restore the parts apart."
            )


class Decoder:
    """Decodes one picture track, from the first frame that stands on its own.

    A ``forgiving`` one passes over damage, since a live stream cannot be sent again.
    """

    def __init__(self, stream: Any, threads: bool, forgiving: bool) -> None:
        if stream.codec_context is None:
            raise RefusalError("there is no decoder for its picture. Export it as H.264 or ProRes.")
        self.context = stream.codec_context
        tags = {key.lower(): value for key, value in stream.metadata.items()}
        if tags.get("alpha_mode") == "1" and (name := _ALPHA_DECODERS.get(self.context.name)):
            self.context = av.CodecContext.create(name, "r")
            Colour.of(stream.codec_context).mark(self.context)
        if self.context.width * self.context.height > MAX_PIXELS:
            raise RefusalError(f"its frames exceed {MAX_PIXELS // 10**6} megapixels. Shrink them.")
        self.context.options = dict(_LIMIT)
        if threads:
            self.context.thread_type = "AUTO"
        self.count, self.forgiving, self.has_skipped = 0, forgiving, False
        self._began_midway: bool | None = None

    def decode(self, packet: Any) -> list[Any]:
        """The frames that are ready after a packet, or all the rest after ``None``."""
        if self._began_midway is None and packet is not None:
            self._began_midway = not packet.is_keyframe
        try:
            frames = self.context.decode(packet)
        except av.FFmpegError as error:
            if self._began_midway and not self.count:  # No player shows these frames either.
                return []
            if self.forgiving:
                self.has_skipped = True
                return []
            raise RefusalError(
                f"its picture is damaged after frame {self.count} ({error.strerror}). "
                "Copy it again."
            ) from error
        self.count += len(frames)
        return frames
