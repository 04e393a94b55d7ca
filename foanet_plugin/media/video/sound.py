"""Encodes sound anew, for a container that cannot hold it as it is."""

from contextlib import suppress
from fractions import Fraction
from typing import Any

import av

from foanet_plugin.media.containers import Container
from foanet_plugin.media.video.refusal import RefusalError, refusing

_BITS_A_CHANNEL = dict(aac=128_000, libopus=96_000, ac3=192_000)
_AC3_MOST = 640_000


def _is_lossless(stream: Any) -> bool:
    """Whether a sound track holds its samples exactly."""
    codec = stream.codec_context.codec
    return codec.lossless and not codec.lossy


class SoundTrack:
    """Encodes a sound track: without loss if it had none, and the container allows.

    Gaps become silence and overlaps are cut, so the sound stays in step with the picture.

    Args:
        stream: The source's track.
        writer: The result.
        container: The result's kind.
        exact: Whether to add no loss to lossy sound either.
        forgiving: Whether to pass over packets that cannot be decoded.
    """

    def __init__(
        self, stream: Any, writer: Any, container: Container, exact: bool, forgiving: bool
    ) -> None:
        self.decoder, self.time_base = stream.codec_context, stream.time_base
        self.writer, self.forgiving = writer, forgiving
        self.from_zero = container.muxer == "avi"
        lossless = _is_lossless(stream)
        codecs = [container.lossless] if (exact or lossless) and container.lossless else []
        if container.muxer != "mpegts" or self.decoder.layout.nb_channels <= 6:
            codecs.append(container.lossy)  # A transport stream's headers cannot describe 7.1.
        trials = map(self._settings, codecs)
        if not (found := next(filter(None, trials), None)):
            raise RefusalError(
                f"its {self.decoder.layout.nb_channels}-channel sound does not fit in this format. "
                "Write .mov or .mkv."
            )
        codec, settings = found
        self.stream = writer.add_stream(codec)
        for name, value in settings.items():
            setattr(self.stream.codec_context, name, value)
        self.stream.time_base = settings["time_base"]
        too_deep = self.decoder.name.startswith(("pcm_f", "pcm_s32"))  # The encoders take 24 bits.
        kept = not lossless or (_is_lossless(self.stream) and not too_deep)
        self.lost = [] if kept else ["the lossless coding of the sound"]
        self._graph: Any = None
        self._kind: tuple[str, str, int] | None = None
        self._next: int | None = None

    def write(self, packet: Any) -> None:
        """Take the track's next packet, or ``None`` at its end."""
        frames = []
        # A broadcast or a joined file has broken packets at its edges, which no player plays.
        forgiven = [av.FFmpegError] if self.forgiving else []
        with refusing("its sound is damaged", "Copy it again."), suppress(*forgiven):
            frames = self.decoder.decode(packet)
        for frame in frames:
            if (kind := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._kind:
                self._convert(None)
                self._kind, self._graph = kind, self._resampler(*kind)
            self._convert(frame)
        if packet is None:
            self._convert(None)
            self.writer.mux(self.stream.encode(None))

    def _settings(self, name: str) -> tuple[str, dict[str, Any]] | None:
        """The encoder's settings that are nearest to the source's, if it has all the channels."""
        source = self.decoder
        deep = source.format.bytes > 2
        name = "pcm_s16le" if name == "pcm_s24le" and not deep else name
        codec, channels = av.Codec(name, "w"), source.layout.nb_channels
        rates = sorted(codec.audio_rates or [source.sample_rate])
        rate = next((rate for rate in rates if rate >= source.sample_rate), rates[-1])
        if name not in _BITS_A_CHANNEL and rate != source.sample_rate:
            return None
        formats = sorted(codec.audio_formats, key=lambda kind: (kind.bytes > 2) != deep)
        settings = dict(sample_rate=rate, format=formats[0].name, time_base=Fraction(1, rate))
        if name in _BITS_A_CHANNEL:
            bits = _BITS_A_CHANNEL[name] * channels
            settings["bit_rate"] = min(bits, _AC3_MOST) if name == "ac3" else bits
        own, usual = source.layout.name, f"{channels}c"
        # Few players know AAC's way of saying that the rear pair of 5.1 is at the sides.
        plain = "channels" in own or (name == "aac" and own == "5.1(side)")
        for layout in (usual,) if plain else (own, usual, f"{av.AudioLayout(usual).name}(side)"):
            with suppress(av.FFmpegError, ValueError):
                trial = av.CodecContext.create(name, "w")
                for key, value in (settings | dict(layout=layout)).items():
                    setattr(trial, key, value)
                trial.open()
                return name, settings | dict(layout=layout)
        return None

    def _resampler(self, sample_format: str, layout: str, rate: int) -> Any:
        encoder, graph = self.stream.codec_context, av.filter.Graph()
        graph.threads = 1
        first = 0 if self._next is None and self.from_zero else self._next
        start = "" if first is None else f":first_pts={first * rate // encoder.sample_rate}"
        graph.link_nodes(
            graph.add_abuffer(
                format=sample_format, layout=layout, sample_rate=rate, time_base=self.time_base
            ),
            graph.add("aresample", f"async=1:min_hard_comp=0.01{start}"),
            graph.add(
                "aformat",
                sample_fmts=encoder.format.name,
                channel_layouts=encoder.layout.name,
                sample_rates=str(encoder.sample_rate),
            ),
            graph.add("abuffersink"),
        ).configure()
        return graph

    def _convert(self, frame: Any) -> None:
        if self._graph is None:
            return
        self._graph.push(frame)
        while True:
            try:
                out = self._graph.pull()
            except BlockingIOError, EOFError:
                return
            out.pts = (out.pts or 0) if self._next is None else self._next
            self._next = out.pts + out.samples
            self.writer.mux(self.stream.encode(out))
