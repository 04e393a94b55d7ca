"""Metadata: copies what still holds, and finds what a result lacks by reading it back."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from av.stream import Disposition

from foanet_plugin.errors import examples
from foanet_plugin.media.containers import Container
from foanet_plugin.media.video.demuxing import Opening, Source, fraction, is_cover

# These describe the old file's bytes. The muxer writes its own.
_STALE = re.compile(
    r"(encoder|software|vendor_id|major_brand|minor_version|compatible_brands|alpha_mode|variant_bitrate"
    r"|duration|bps|number_of_frames|number_of_bytes|_statistics_\w+|itunsmpb)(-\w+)?",
    re.IGNORECASE,
)
# The tags with a place of their own. Any other needs QuickTime's list of keys, which replaces them.
_COMMON = "title artist album date comment description genre copyright location creation_time"
_ATOMS = dict(
    mov=f"{_COMMON} timecode author make model keywords".split(),
    mp4=f"{_COMMON} timecode album_artist composer grouping lyrics synopsis show episode_id network"
    " keywords track disc compilation media_type hd_video gapless_playback".split(),
)
_SIDE_DATA = dict(
    SPHERICAL="360-degree tags",
    STEREO3D="3D tags",
    MASTERING_DISPLAY_METADATA="HDR10 mastering data",
    CONTENT_LIGHT_LEVEL="HDR10 light levels",
    AMBIENT_VIEWING_ENVIRONMENT="HDR viewing conditions",
    DYNAMIC_HDR_PLUS="HDR10+ data",
    DYNAMIC_HDR_VIVID="HDR Vivid data",
    ICC_PROFILE="a video's colour profile",
    A53_CC="closed captions",
)
_IMPLIED = {"handler_name", "filename", "mimetype", "stereo_mode"}


def label(new: Any, old: Any) -> None:
    """Give a track the tags and the role of the source's."""
    new.metadata.update(_current(old.metadata))
    new.disposition = old.disposition & ~Disposition.multilayer


def label_file(writer: Any, source: Source, container: Container, offset: float) -> None:
    """Give the result the source's tags, and its chapters moved by ``offset`` seconds."""
    writer.metadata.update(_current(source.reader.metadata))
    if source.family == container.family == "mpegts":
        for programme in source.reader.programs[:1]:
            writer.metadata.update(programme.metadata)
    chapters = source.reader.chapters()
    for chapter in chapters:
        shift = round(offset / fraction(chapter["time_base"]))
        chapter.update({edge: max(0, chapter[edge] + shift) for edge in ("start", "end")})
    writer.set_chapters(chapters)


def muxer_options(
    source: Source, openings: Collection[Opening], container: Container
) -> dict[str, str]:
    """The options under which a container holds the most of the source's metadata."""
    options = dict(container.options)
    if container.muxer not in _ATOMS:
        return options
    keys = {key.lower() for key in _current(source.reader.metadata)}
    has_cover = container.muxer == "mp4" and any(map(is_cover, source.reader.streams.video))
    if keys - set(_ATOMS[container.muxer]) and not has_cover:  # The list has no place for a cover.
        options["movflags"] = "use_metadata_tags"
    if not any(opening.has_dolby_vision for opening in openings):
        options["strict"] = "unofficial"  # Writes 360-degree and 3D tags, and Dolby Vision's.
    return options


class Inventory(NamedTuple):
    """The metadata in a file: its tags, and a name for each other kind."""

    tags: dict[str, str]
    kinds: list[str]

    @classmethod
    def of(cls, source: Source, openings: Collection[Opening]) -> Inventory:
        reader = source.reader
        tags: dict[str, str] = {}
        for owner in (*source.pictures, *source.sounds, reader):
            tags |= {key.lower(): value for key, value in _current(owner.metadata).items()}
        tags = {k: v for k, v in tags.items() if k not in _IMPLIED and v not in ("", "und")}
        found = {kind for opening in openings for kind in opening.side_data}
        present = {name: kind in found for kind, name in _SIDE_DATA.items()} | {
            "Dolby Vision data": any(opening.has_dolby_vision for opening in openings),
            "chapters": reader.chapters(),
            "cover art": any(map(is_cover, reader.streams.video)),
            "attached files, such as subtitle fonts": reader.streams.attachments,
        }
        return cls(tags, [name for name, there in present.items() if there])

    def missing_from(self, result: Inventory) -> list[str]:
        """Name what a result lacks. Containers have their own names for some tags."""
        values = set(result.tags.values())
        keys = [k for k, v in self.tags.items() if k not in result.tags and v not in values]
        kinds = [kind for kind in self.kinds if kind not in result.kinds]
        return kinds + [f"video tags ({examples(sorted(keys))})"] * bool(keys)


def _current(tags: Mapping[str, str]) -> dict[str, str]:
    """Without stale tags, and without the copies that FFmpeg makes under a language's name."""
    if "creation_time" in tags:  # FFmpeg joins the two that QuickTime can have.
        tags = {**tags, "creation_time": tags["creation_time"].partition(";")[0]}
    return {
        key: value.encode(errors="surrogateescape").decode(errors="replace")
        for key, value in tags.items()
        if not _STALE.fullmatch(key) and tags.get(key.rpartition("-")[0]) != value
    }
