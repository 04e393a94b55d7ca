"""The video containers, by extension, and what each can hold."""

from dataclasses import dataclass, field, replace
from pathlib import Path

#: Standard input or output, in place of a file.
PIPE = Path("-")

VIDEO_CONTAINERS = {
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".mov": "mov",
    ".3gp": "3gp",
    ".3g2": "3g2",
    ".mkv": "matroska",
    ".webm": "webm",
    ".avi": "avi",
    ".ts": "mpegts",
    ".mts": "m2ts",
    ".m2ts": "m2ts",
    ".mpg": "vob",
    ".mpeg": "vob",
}


@dataclass(frozen=True)
class Container:
    """What players expect in a container. FFmpeg would store more, as tracks that nothing plays.

    Attributes:
        muxer: FFmpeg's name for its writer.
        family: FFmpeg's name for its reader.
        sound: The sound codecs that are copied into it.
        lossy: The encoder for other sound.
        lossless: The encoder for other sound that was lossless.
        subtitles: The subtitle codecs that are copied into it.
        text: The encoder for other text subtitles.
        data: The kinds of data track that are copied into it from its own family.
        resizable: Whether the picture may change its size midway.
        lead: The seconds by which its clock must start before the first frame.
        options: The muxer's options.
        is_live: Whether it goes into a pipe, each frame as soon as it is ready.
    """

    muxer: str
    family: str
    sound: tuple[str, ...]
    lossy: str
    lossless: str | None = None
    subtitles: tuple[str, ...] = ()
    text: str | None = None
    data: tuple[str, ...] = ()
    resizable: bool = False
    lead: float = 0
    options: dict[str, str] = field(default_factory=dict)
    is_live: bool = False


_DOLBY = "ac3", "eac3"
_PCM = "pcm_u8", "pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be", "pcm_s32le", "pcm_f32le"
_AMR = "amr_nb", "amr_wb"

_MP4 = Container(
    "mp4",
    "mov",
    sound=("aac", "mp3", "opus", "flac", "alac", "dts", *_DOLBY),
    lossy="aac",
    lossless="flac",
    subtitles=("mov_text", "dvd_subtitle"),
    text="mov_text",
    data=("bin_data",),  # GoPro's sensor readings.
)
_3GP = Container("3gp", "mov", ("aac", *_AMR), "aac", subtitles=("mov_text",), text="mov_text")
_TS = Container(
    "mpegts",
    "mpegts",
    sound=("aac", "aac_latm", "mp3", "mp2", "opus", "dts", "s302m", *_DOLBY),
    lossy="aac",
    subtitles=("dvb_subtitle",),
    data=("klv", "timed_id3"),
    resizable=True,
    lead=1.4,
    options=dict(mpegts_copyts="1", max_delay="700000", mpegts_m2ts_mode="0"),
)

CONTAINERS = {
    "mp4": _MP4,
    "mov": replace(
        _MP4,
        muxer="mov",
        sound=(
            *("aac", "mp3", "mp2", "alac", "adpcm_ima_qt", *_DOLBY, *_AMR),
            *("pcm_s32be", "pcm_f32be", "pcm_alaw", "pcm_mulaw", *_PCM),
        ),
        lossless="pcm_s24le",
        subtitles=("mov_text", "eia_608"),
    ),
    "3gp": _3GP,
    "3g2": replace(_3GP, muxer="3g2"),
    "matroska": Container(
        "matroska",
        "matroska",
        sound=(*_MP4.sound, "mp2", "vorbis", "truehd", "wavpack", *_PCM),
        lossy="aac",
        lossless="flac",
        subtitles=("subrip", "ass", "webvtt", "dvd_subtitle", "dvb_subtitle", "hdmv_pgs_subtitle"),
        text="subrip",
        resizable=True,
    ),
    "webm": Container(
        "webm",
        "matroska",
        sound=("opus", "vorbis"),
        lossy="libopus",
        subtitles=("webvtt",),
        text="webvtt",
        resizable=True,
    ),
    # AVI has no time stamps, so only sound that comes from an AVI is in step as it is.
    "avi": Container("avi", "avi", sound=(), lossy="pcm_s16le", lossless="pcm_s24le"),
    "mpegts": _TS,
    "m2ts": replace(
        _TS,
        sound=("pcm_bluray", "dts", "truehd", *_DOLBY),
        lossy="ac3",
        lossless="pcm_bluray",
        subtitles=("hdmv_pgs_subtitle",),
        options=_TS.options | dict(mpegts_m2ts_mode="1"),
    ),
    "vob": Container(
        "vob",
        "mpeg",
        sound=("mp2", "mp3", "ac3", "dts"),
        lossy="ac3",
        lossless="pcm_dvd",
        subtitles=("dvd_subtitle",),
        resizable=True,
    ),
}


def for_pipe(family: str) -> Container:
    """The stream that answers a source: of its own kind where that streams, or else Matroska."""
    matroska = CONTAINERS["matroska"]
    nut = Container("nut", family, ("aac", "mp3", "mp2", "ac3", *_PCM), "pcm_s16le", "pcm_s24le")
    own = dict(
        yuv4mpegpipe=Container("yuv4mpegpipe", family, (), "", options=dict(strict="unofficial")),
        nut=replace(nut, options=dict(write_index="0")),  # An index would grow without end.
        mpegts=replace(_TS, options=_TS.options | dict(omit_video_pes_length="0")),
    ).get(family, replace(matroska, options=dict(cluster_time_limit="0", live="1")))
    at_once = dict(flush_packets="1", max_interleave_delta="1")
    return replace(own, options=own.options | at_once, is_live=True)
