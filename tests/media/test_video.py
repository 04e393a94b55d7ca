import json
import os
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import run

from foanet_plugin import Restorer
from foanet_plugin.media.images import read_picture

PICTURE = (
    "-f",
    "lavfi",
    "-i",
    "gradients=size=64x48:rate=10:duration=2:seed=1:c0=0x305080:c1=0xc0a070",
)
SOUND = "-f", "lavfi", "-i", "sine=duration=2"
FIELDS = (
    "width height pix_fmt color_range color_space color_transfer sample_aspect_ratio side_data_list"
)


@pytest.fixture
def ffmpeg(program):
    return lambda *words: run(program("ffmpeg"), "-v", "error", *words).stdout


def probe(path):
    found = json.loads(run("ffprobe", "-of", "json", "-show_streams", "-show_format", path).stdout)
    return {key: found["streams"][0].get(key) for key in FIELDS.split()}, float(
        found["format"]["duration"]
    )


def frames(path):
    with av.open(str(path)) as reader:
        packets = list(reader.demux(video=0))
        decoded = [frame for packet in packets for frame in packet.decode()]
    # AVI stores only the order of decoding.
    times = sorted(float((p.dts if "avi" in path else p.pts) * p.time_base) for p in packets[:-1])
    return [time - times[0] for time in times], np.stack(
        [frame.to_ndarray(format="yuv444p") for frame in decoded]
    ).astype(float)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("mp4", "-pix_fmt yuv420p -color_range tv -colorspace bt709 -color_trc bt709"),
        ("mp4", "-pix_fmt yuvj420p -color_range pc -vf setsar=4/3"),
        ("mov", "-pix_fmt yuv420p10le -color_range tv -colorspace bt2020nc"),
        ("mkv", "-pix_fmt yuv444p -color_range tv -vf scale=63:47,setsar=1"),
        ("mp4", "-pix_fmt yuv420p -vf select=lt(n\\,5)+not(mod(n\\,4)) -fps_mode vfr"),
        ("webm", "-pix_fmt yuv420p"),
        ("avi", "-pix_fmt yuv420p"),
    ],
)
def test_timing_sound_and_colour_are_kept(foanet, ffmpeg, suffix, options):
    source, target = f"in.{suffix}", f"out.{suffix}"
    ffmpeg(*PICTURE, *SOUND, *options.split(), source)
    foanet("restore", source, "-o", target, "--strength", 0)
    (tags, seconds), (new_tags, new_seconds) = probe(source), probe(target)
    assert {key: new_tags[key] for key in tags if tags[key]} == {k: v for k, v in tags.items() if v}
    assert new_seconds == pytest.approx(seconds, abs=0.11)
    (times, pixels), (new_times, new_pixels) = frames(source), frames(target)
    assert new_times == pytest.approx(times, abs=2e-3)
    assert np.abs(new_pixels - pixels).mean() < 1.5
    assert np.abs((new_pixels - pixels).mean((0, 2, 3))).max() < 0.5
    sounds = (
        ffmpeg("-i", path, "-map", "a", "-c", "copy", "-f", "md5", "-") for path in (source, target)
    )
    assert len(set(sounds)) == 1


def test_a_rotated_video_is_restored_upright_and_stays_rotated(foanet, ffmpeg, monkeypatch):
    ffmpeg(*PICTURE, "flat.mp4")
    ffmpeg("-i", "flat.mp4", "-c", "copy", "-metadata:s:v", "rotate=90", "in.mp4")
    ffmpeg("-i", "in.mp4", "-frames:v", "1", "shown.png")
    seen = []
    monkeypatch.setattr(
        Restorer, "__call__", lambda _, image, steadier: seen.append(image.copy()) or image
    )
    foanet("restore", "in.mp4", "-o", "out.mp4")
    assert probe("out.mp4")[0]["side_data_list"] == probe("in.mp4")[0]["side_data_list"] is not None
    assert np.abs(seen[0] - read_picture(Path("shown.png")).pixels.astype(float)).mean() < 2


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_truncated_video_leaves_no_result(foanet, ffmpeg, suffix):
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        "testsrc2=size=160x120:duration=4",
        "-movflags",
        "faststart",
        f"in.{suffix}",
    )
    os.truncate(f"in.{suffix}", os.path.getsize(f"in.{suffix}") // 2)
    assert f"in.{suffix}" in foanet("restore", f"in.{suffix}", "-o", "out", fails=True).text
    assert not list(Path("out").glob("*"))


def test_a_title_that_is_not_utf_8_is_no_obstacle(foanet, ffmpeg):
    ffmpeg(*PICTURE, "-metadata", os.fsdecode(b"title=caf\xe9"), "in.avi")
    foanet("restore", "in.avi", "-o", "out.mkv")
    assert b"caf" in Path("out.mkv").read_bytes()


def test_a_playlist_in_disguise_is_not_followed(foanet, ffmpeg):
    ffmpeg(*PICTURE, "private.mp4")
    Path("in.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    assert "Cannot restore in.mp4" in foanet("restore", "in.mp4", "-o", "out.mp4", fails=True).text
