"""Brings sound, subtitles, data and attached files into the result."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil
from typing import Any, Protocol

from av.stream import Discard, Disposition

from foanet_plugin.media.containers import CONTAINERS, Container
from foanet_plugin.media.video.demuxing import Source, codec_name, fraction, is_cover, is_readable
from foanet_plugin.media.video.labels import label
from foanet_plugin.media.video.refusal import RefusalError
from foanet_plugin.media.video.sound import SoundTrack

_PRIMING = 2200  # The most samples that a sound encoder puts before the start.
_STEP = Fraction(1, 8000)  # One sample at the lowest usual rate.
_COVER_TYPES = dict(mjpeg="jpeg", png="png", bmp="bmp")


class Track(Protocol):
    """Where one of the source's tracks goes."""

    @property
    def lost(self) -> Sequence[str]:
        """What it has left behind."""

    def write(self, packet: Any) -> None:
        """Take the track's next packet, or ``None`` at its end."""


def fitting(container: Container, source: Source) -> Container:
    """The kind of transport stream that holds the source's tracks; other containers have one kind.

    Camcorders and Blu-ray use a variant, which alone holds their PCM sound but has no AAC.
    """
    plain, camcorder = CONTAINERS["mpegts"], CONTAINERS["m2ts"]
    if container not in (plain, camcorder):
        return container
    codecs = {codec_name(stream) for stream in source.sounds}
    if len(source.pictures) > 1:
        return plain
    if "pcm_bluray" in codecs:
        return camcorder
    return plain if codecs & set(plain.sound) - set(camcorder.sound) else container


def carry(stream: Any, source: Source, writer: Any, container: Container, start: float) -> Track:
    """Find a way for any track but a picture's. ``start`` is the result's first moment."""
    name, native = codec_name(stream), source.family == container.family
    if stream.type == "audio":
        if not is_readable(stream):
            if not source.sounds:
                return _Left(None, "there is no decoder for its sound. Export it with AAC sound.")
            return _Left("a sound track that has no decoder, such as spatial audio")
        fits = name in container.sound or (native and container.muxer == "avi")
        # Only MP4 and MOV can hide sound that was cut; elsewhere it has to be cut for good.
        recut = source.family == "mov" and not native and _is_trimmed(stream)
        if fits and not recut:
            return _Copy(stream, writer, container, start)
        track = SoundTrack(stream, writer, container, exact=recut, forgiving=source.is_clocked)
        label(track.stream, stream)
        return track
    if stream.type == "subtitle":
        if name in container.subtitles:
            return _Copy(stream, writer, container, start)
        if name and container.text and stream.codec_context.codec.text_sub and name != "eia_608":
            return _Text(stream, writer, container.text)
        return _Left("a subtitle track")
    if stream.type == "attachment":
        if container.muxer == "matroska":
            writer.add_stream_from_template(stream)
        return _Left(None)
    if stream.type == "video" and is_cover(stream):
        if Disposition.timed_thumbnails in stream.disposition:
            return _Left("the pictures of chapters")
        if name in _COVER_TYPES and container.muxer == "mp4":
            return _Copy(stream, writer, container, start)
        return _Left(None)
    if _is_rebuilt(stream):
        return _Left(None)
    if stream.type == "data" and native and stream.name in container.data:
        return _Copy(stream, writer, container, start)
    return _Left("a data track, such as a camera's sensor readings")


def attach_covers(preview: Source, writer: Any) -> None:
    """Matroska holds cover art as attached files, which must be known before it is begun."""
    covers = [stream for stream in preview.reader.streams.video if is_cover(stream)]
    if covers:
        preview.reader.seek(0)
    for _, packet in zip(covers, preview.packets(), strict=False):  # They come first.
        kind = _COVER_TYPES.get(codec_name(packet.stream) or "")
        if kind and is_cover(packet.stream):
            name = packet.stream.metadata.get("filename", f"cover.{kind.replace('jpeg', 'jpg')}")
            writer.add_attachment(name, f"image/{kind}", bytes(packet))


def _is_trimmed(sound: Any) -> bool:
    """Whether an edit list hides the beginning of a sound track."""
    if not len(index := sound.index_entries):
        return False
    return -index[0].timestamp * fraction(sound.time_base) * sound.codec_context.rate > _PRIMING


def _is_rebuilt(stream: Any) -> bool:
    """Whether a track only stores the chapters, the timecode or an index, which muxers rewrite."""
    is_timecode = "timecode" in stream.metadata and stream.frames <= 1
    is_index = getattr(stream, "name", None) in ("dvd_nav_packet", "epg")
    return stream.discard == Discard.all or is_timecode or is_index


class _Left:
    """A track that stays behind. If it has anything in it, it is named or the video is refused."""

    def __init__(self, name: str | None, refusal: str | None = None) -> None:
        self.name, self.refusal = name, refusal
        self.lost: list[str] = []

    def write(self, packet: Any) -> None:
        if packet is not None and self.refusal:
            raise RefusalError(self.refusal)
        if packet is not None and self.name:
            self.lost = [self.name]


class _Copy:
    """A track whose packets are copied, except those that an edit list cuts after the start."""

    lost = ()

    def __init__(self, stream: Any, writer: Any, container: Container, start: float) -> None:
        self.writer, self.stream = writer, writer.add_stream_from_template(stream, opaque=True)
        label(self.stream, stream)
        self.tick, self.start = fraction(stream.time_base), start
        self.family = container.family
        self.earliest: int | None = None

    def write(self, packet: Any) -> None:
        if packet is None:
            return
        if packet.dts is not None:
            if packet.is_discard and packet.dts * self.tick >= self.start:
                return
            if self.earliest is not None and packet.dts < self.earliest:
                packet.pts = packet.dts = self.earliest
            self.earliest = packet.dts + self._gap(packet)
        packet.stream = self.stream
        self.writer.mux(packet)

    def _gap(self, packet: Any) -> int:
        """The ticks that the muxer needs between this packet and the next."""
        if self.family == "avi":
            return packet.duration or 1
        return 0 if self.family == "matroska" else ceil(_STEP / self.tick)


class _Text:
    """A subtitle track that is rewritten in the container's own kind of text."""

    lost = ()

    def __init__(self, stream: Any, writer: Any, codec: str) -> None:
        self.writer, self.decoder = writer, stream.codec_context
        self.decoder.open()
        self.stream = writer.add_stream(codec)
        self.encoder = self.stream.codec_context
        self.encoder.subtitle_header = self.decoder.subtitle_header
        self.encoder.time_base = self.stream.time_base = stream.time_base
        label(self.stream, stream)
        self.last = -1

    def write(self, packet: Any) -> None:
        if packet is None or not (cue := self.decoder.decode2(packet)):
            return
        start, end = max(packet.pts, self.last + 1), packet.pts + (packet.duration or 0)
        if end > start and any(part.dialogue for part in cue):
            out = self.encoder.encode_subtitle(cue)
            out.stream, out.time_base = self.stream, packet.time_base
            out.pts = out.dts = self.last = start
            out.duration = end - start
            self.writer.mux(out)
