"""Takes one picture track from packets to packets."""

from dataclasses import replace
from fractions import Fraction
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
from av.bitstream import BitStreamFilterContext
from av.container import Flags
from av.stream import Disposition

from foanet_plugin.media.containers import Container
from foanet_plugin.media.planes import Orientation
from foanet_plugin.media.video.conversion import Converter, Process
from foanet_plugin.media.video.demuxing import Decoder, Opening, Source, fraction, opened
from foanet_plugin.media.video.encoding import Encoder
from foanet_plugin.media.video.form import UNSPECIFIED, Form
from foanet_plugin.media.video.labels import label
from foanet_plugin.media.video.refusal import RefusalError
from foanet_plugin.media.video.storage import Storage, choose, has_camcorder_data

_FASTEST = 1000  # Screen recorders state their clock's rate, which is no frame rate.
_ANNOTATIONS = {"A53_CC", "STEREO3D"}


class OutgrownError(Exception):
    """A frame does not fit in the form that its track was started with."""


class Frames:
    """Decodes a track, and knows the form of its latest frame."""

    def __init__(self, stream: Any, opening: Opening, live: bool = False) -> None:
        self.decoder = Decoder(stream, threads=not live, forgiving=live)  # Threads hold frames.
        self._stated = fraction(stream.sample_aspect_ratio)
        self._coded = fraction(stream.codec_context.sample_aspect_ratio)
        self._first_field = opening.first_field
        self._known: dict[tuple[Any, ...], Form] = {}

    def form(self, frame: Any) -> Form:
        """The container's pixel shape holds until the codec's own changes."""
        coded = fraction(self.decoder.context.sample_aspect_ratio)
        aspect = self._stated if coded in (0, self._coded) else coded
        key = frame.width, frame.height, frame.format.name, frame.interlaced_frame, aspect
        if key not in self._known:
            form = Form.of(frame, aspect)
            self._known[key] = replace(form, first_field=form.first_field or self._first_field)
        return self._known[key]


def canvases(path: Path) -> dict[int, Form]:
    """For each picture track, the form that holds all its frames. This decodes the whole video."""
    with opened(path) as source, opened(path) as preview:
        streams = source.reader.streams
        tracks = {n: Frames(streams[n], opening) for n, opening in preview.openings().items()}
        forms: dict[int, dict[Form, None]] = {index: {} for index in tracks}

        def note(index: int, packet: Any) -> None:
            frames = tracks[index].decoder.decode(packet)
            forms[index] |= dict.fromkeys(map(tracks[index].form, frames))

        for packet in source.whole():
            if packet.stream_index in tracks:
                note(packet.stream_index, packet)
        for index in tracks:
            note(index, None)
    return {index: reduce(Form.around, found) for index, found in forms.items() if found}


class PictureTrack:
    """Decodes, processes and encodes a picture track.

    Args:
        stream: The source's track.
        opening: Its first frame.
        preview: A second reader of the source, which is free to be moved; or a live source.
        writer: The result.
        container: The result's kind.
        process: Restores one frame.
        takes_planes: Whether the process does.
        canvas: The form that holds all its frames, if the first frame's has proved too small.
    """

    def __init__(
        self,
        stream: Any,
        opening: Opening,
        preview: Source,
        writer: Any,
        container: Container,
        process: Process,
        takes_planes: bool,
        canvas: Form | None,
    ) -> None:
        self.container, self.process, self.takes_planes = container, process, takes_planes
        self.frames, self.opening = Frames(stream, opening, preview.is_live), opening
        self.lost: list[str] = []
        self.can_restart = not (preview.is_live or container.is_live)
        self.form = canvas or self.frames.form(opening.frame)
        self._check(stream)
        matrix = opening.side_data.get("DISPLAYMATRIX")
        self.orientation = Orientation.of(matrix)
        self.upright = container.family != "mov" and self.orientation != Orientation()
        if self.upright and self.form.first_field:
            raise RefusalError("it is both interlaced and turned. Write .mp4 or .mov.")
        self.annotated = (
            preview.is_clocked
            or not _ANNOTATIONS.isdisjoint(opening.side_data)
            or has_camcorder_data(opening.side_data)
        )

        rates = map(fraction, (stream.guessed_rate, stream.average_rate))
        self.rate = next((rate for rate in rates if 0 < rate < _FASTEST), Fraction(30))
        self.tick = fraction(stream.time_base)
        counted = container.muxer == "avi" and preview.family != "avi"
        time_base = 1 / self.rate if counted else self.tick
        inherit = partial(self._inherit, preview, stream.index)
        storage = self._storage(self.form)
        self.encoder = Encoder(writer, storage, self.rate, time_base, inherit, container.is_live)
        label(self.encoder.stream, stream)
        if matrix:
            shown = np.diag([1 << 16, 1 << 16, 1 << 30]) if self.upright else None
            values = np.frombuffer(matrix, np.int32)[:9] if shown is None else shown.ravel()
            self.encoder.stream.set_display_matrix(values.tolist())
        if (bits := self.encoder.storage.form.bits) < self.form.bits:
            self.lost.append(f"colour depth beyond {bits} bits")

        self.by_decoding_order = preview.family == "avi"
        self._converter: Converter | None = None
        self._delay = self._next = 0
        self._first_dts: int | None = None
        self._last: int | None = None

    def write(self, packet: Any) -> None:
        """Take the track's next packet, or ``None`` at its end."""
        if self._first_dts is None and packet is not None:
            self._first_dts = packet.dts
        for frame in self.frames.decoder.decode(packet):
            form = self.frames.form(frame)
            if self._converter is None or form is not self._converter.source:
                self._converter = self._adapt(form)
            converter, timing = self._converter, self._timing(frame)
            planar = self.takes_planes and converter.keeps_planes(frame)
            convert = converter.through_planes if planar else converter.through_rgb
            self.encoder.write(convert(frame, self.process), *timing)
        if packet is None:
            self.encoder.write(None)
            self.lost += ["frames that could not be decoded"] * self.frames.decoder.has_skipped

    def _check(self, stream: Any) -> None:
        if Disposition.multilayer in stream.disposition and not self.form.alpha:
            raise RefusalError(
                "its picture has a second view, as a spatial video does, which would be lost. "
                "Export it as an ordinary or a side-by-side video."
            )
        if self.opening.has_dolby_vision and self.form.colour.color_trc == UNSPECIFIED:
            raise RefusalError(
                "its colours can be read only through Dolby Vision. Export it as HDR10 or HLG."
            )

    def _storage(self, form: Form) -> Storage:
        if self.upright and self.orientation.transposed:
            form = form.transposed()
        return choose(self.container.muxer, form, self.rate, self.opening.side_data)

    def _inherit(self, preview: Source, index: int, new: Any) -> None:
        """Give a new track what the container says of the old: 360 degrees, HDR, 3D, cropping.

        PyAV can copy that only along with the codec's identity, so the preview is first told that
        it holds the new codec. Dolby Vision would be stale, and only MP4 and MOV can leave it out.
        """
        stale = self.opening.has_dolby_vision and self.container.family != "mov"
        if preview.family in ("mov", "matroska") and not (stale or preview.is_live):
            reader = preview.reader
            reader.video_codec_id = new.codec_context.codec.id
            reader.flags |= Flags.no_parse.value  # A parser would put the old identity back.
            reader.seek(0, stream=reader.streams[index])
            next(packet for packet in preview.packets() if packet.stream_index == index)
            BitStreamFilterContext("null", reader.streams[index], new)

    def _adapt(self, form: Form) -> Converter:
        now, wanted = self.encoder.storage, self.form.resized(form)
        if wanted != self.form:
            new = self._storage(wanted)
            same_codec = (new.codec, new.pixel_format) == (now.codec, now.pixel_format)
            if self.container.resizable and same_codec and now.is_resizable:
                self.form = wanted
                self.encoder.change(new)
        if self.can_restart and self.form.around(form) != self.form:
            raise OutgrownError
        _, _, pixel_format, target = self.encoder.storage
        return Converter(form, target, pixel_format, self.orientation, self.upright, self.annotated)

    def _timing(self, frame: Any) -> tuple[int, int]:
        """A frame's time and duration, in the result's ticks."""
        time = frame.pts
        if self.by_decoding_order:  # A frame leaves the decoder some packets after its own.
            if self._last is None and frame.dts is not None:
                self._delay = frame.dts - (self._first_dts or 0)
            time = None if frame.dts is None else frame.dts - self._delay
        time = self._next if time is None else time
        duration = frame.duration or round(1 / (self.rate * self.tick))
        self._next = time + duration
        scale = self.tick / self.encoder.time_base
        time = round(time * scale)
        if self._last is None:
            time = 0 if self.container.muxer == "avi" else time  # It cannot start late.
        elif time <= self._last:
            if scale != 1 and time < self._last - 1:
                raise RefusalError("its frame rate varies more than AVI can. Write .mkv or .mp4.")
            time = self._last + 1
        self._last = time
        return time, max(1, round(duration * scale))
