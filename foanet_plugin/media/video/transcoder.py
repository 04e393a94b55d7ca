"""Writes a video's result: each track by its own way, and then a check of what was left."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import av

from foanet_plugin import files
from foanet_plugin.errors import MediaError
from foanet_plugin.jobs import track
from foanet_plugin.media.containers import CONTAINERS, PIPE, VIDEO_CONTAINERS, Container, for_pipe
from foanet_plugin.media.video.carrying import Track, attach_covers, carry, fitting
from foanet_plugin.media.video.conversion import Process
from foanet_plugin.media.video.demuxing import opened
from foanet_plugin.media.video.form import Form
from foanet_plugin.media.video.labels import Inventory, label_file, muxer_options
from foanet_plugin.media.video.picture import OutgrownError, PictureTrack, canvases
from foanet_plugin.media.video.refusal import RefusalError
from foanet_plugin.media.video.timeline import Timeline


def transcode(
    source: Path, target: Path, new_process: Callable[[], Process], takes_planes: bool = False
) -> list[str]:
    """Pass each frame to its track's process, and name what was left. A path may be ``PIPE``."""
    write = partial(_write, source, new_process=new_process, takes_planes=takes_planes)
    name = VIDEO_CONTAINERS.get(target.suffix.lower())
    if name is None and target != PIPE:
        known = ", ".join(VIDEO_CONTAINERS)
        raise MediaError(f"Cannot write a video as {target}. End the name in one of {known}.")
    shown = "standard input" if source == PIPE else source
    try:
        if name is None:
            return write(PIPE, None, {})
        with files.atomic(target) as temporary:
            try:
                return write(temporary, CONTAINERS[name], {})
            except OutgrownError:
                return write(temporary, CONTAINERS[name], canvases(source))
    except RefusalError as refusal:
        raise MediaError(f"Cannot restore {shown}: {refusal}") from refusal
    except BrokenPipeError:
        raise
    except av.FFmpegError as error:
        form = target.suffix or "a stream"
        raise MediaError(
            f"Cannot restore {shown} as {form} ({error.strerror}). Try .mkv."
        ) from error


def _write(
    path: Path,
    target: Path,
    container: Container | None,
    forms: dict[int, Form],
    new_process: Callable[[], Process],
    takes_planes: bool,
) -> list[str]:
    with opened(path) as source, nullcontext(source) if source.is_live else opened(path) as preview:
        openings = preview.openings()
        if not openings:
            raise RefusalError("it has no picture. Give a video.")
        inventory = Inventory.of(source, openings.values())
        container = fitting(container, source) if container else for_pipe(source.family)
        timeline = Timeline(source, container)
        options = muxer_options(source, openings.values(), container)
        address = "pipe:1" if container.is_live else f"file:{target}"
        with av.open(address, "w", container.muxer, container_options=options) as writer:
            label_file(writer, source, container, timeline.offset)
            tracks: dict[int, Track] = {}
            for stream in source.reader.streams:
                if (index := stream.index) in openings:
                    tracks[index] = PictureTrack(
                        stream,
                        openings[index],
                        preview,
                        writer,
                        container,
                        new_process(),
                        takes_planes,
                        forms.get(index),
                    )
                else:
                    tracks[index] = carry(stream, source, writer, container, timeline.start)
            if container.muxer == "matroska" and not source.is_live:
                attach_covers(preview, writer)
            main = source.reader.streams[min(openings)]
            title = "Frames" if source.is_live else path.name
            for _ in track(_pour(timeline, tracks, main.index), title, main.frames or None):
                pass
    lost = [name for each in tracks.values() for name in each.lost]
    if any(inventory) and not container.is_live:
        with opened(target) as result:
            found = result.openings().values() if inventory.kinds else ()
            lost += inventory.missing_from(Inventory.of(result, found))
    return list(dict.fromkeys(lost))


def _pour(timeline: Timeline, tracks: dict[int, Track], counted: int) -> Iterator[None]:
    """Send every packet to its track, and yield after each of the counted track's."""
    for packet in timeline:
        index = packet.stream_index
        tracks[index].write(packet)
        if index == counted:
            yield
    for each in tracks.values():
        each.write(None)
