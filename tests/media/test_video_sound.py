import struct
from pathlib import Path

import numpy as np
import pytest
from clips import (
    BEEP,
    FLASH,
    PICTURE,
    SOUND,
    beeps,
    ffmpeg,
    ffprobe,
    flashes,
    frames,
    join,
    restore,
    samples,
    streams,
    times,
)

from foanet_plugin.errors import MediaError


@pytest.fixture(autouse=True)
def _programs(program):
    program("ffmpeg")


@pytest.mark.parametrize(
    ("source", "options", "target", "codec"),
    [
        ("mts", "-c:v libx264 -c:a pcm_bluray -ac 2 -mpegts_m2ts_mode 1", "mp4", "flac"),
        ("m2ts", "-c:v libx264 -c:a ac3 -ac 6", "webm", "opus"),
        ("ts", "-c:a aac", "mov", "aac"),
        ("ts", "-c:a mp2", "avi", "pcm_s16le"),
        ("mpg", "-c:v mpeg2video -bf 2", "mpg", "mp2"),
        ("mpg", "-c:a pcm_dvd", "mkv", "flac"),
        ("3gp", "-s 128x96 -c:a aac -ar 16000", "3gp", "aac"),
        ("mp4", "", "mts", "aac"),
        ("mp4", "", "mpg", "ac3"),
        ("mov", "-c:a pcm_s24be", "ts", "aac"),
        ("mov", "-c:a pcm_s16be -ar 44100", "m2ts", "ac3"),
        ("webm", "-c:a libvorbis", "3gp", "aac"),
        ("avi", "-c:v libx264 -c:a pcm_mulaw -ar 8000", "mp4", "aac"),
    ],
)
def test_sound_plays_in_step_whatever_the_containers(source, options, target, codec):
    source, target = f"in.{source}", f"out.{target}"
    ffmpeg(f"{FLASH} {BEEP} {options} {source}")
    restore(source, target)
    (old,), (new,) = streams(source, "audio"), streams(target, "audio")
    assert (new["codec_name"], new["channels"]) == (codec, old["channels"])
    assert len(frames(target)) == 25
    assert beeps(target) - flashes(target) == pytest.approx([0], abs=0.025)


@pytest.mark.parametrize("suffix", ["mts", "ts", "mp4", "mov", "mkv", "avi", "mpg"])
def test_a_camcorders_pcm_is_kept_exactly(suffix):
    ffmpeg(f"{PICTURE} {SOUND} -c:a pcm_bluray -ac 2 -mpegts_m2ts_mode 1 in.mts")
    assert restore("in.mts", f"out.{suffix}") == []
    assert np.array_equal(samples(f"out.{suffix}")[:96000], samples("in.mts"))


def test_sound_that_loses_its_exactness_is_named():
    ffmpeg(f"{PICTURE} {SOUND} -c:a flac in.mkv")
    assert restore("in.mkv", "out.webm") == ["the lossless coding of the sound"]


@pytest.mark.parametrize("late", ["picture", "sound"])
@pytest.mark.parametrize("suffix", ["mp4", "avi", "webm"])
def test_a_track_that_starts_late_stays_late(late, suffix):
    delays = ("-itsoffset 0.4", "") if late == "picture" else ("", "-itsoffset 0.4")
    ffmpeg(f"{delays[0]} {FLASH} {delays[1]} {BEEP} -vsync passthrough -c:a flac in.mkv")
    restore("in.mkv", target := f"out.{suffix}")
    expected = -0.4 if late == "picture" else 0.4
    assert beeps(target) - flashes(target) == pytest.approx([expected], abs=0.015)


def without_decoder(path):
    Path(path).write_bytes(Path(path).read_bytes().replace(b"sowt", b"apac"))


def test_sound_without_a_decoder_is_named_if_there_is_other_sound():
    ffmpeg(f"{PICTURE} {SOUND} -map 0 -map 1 -map 1 -c:a:0 aac -c:a:1 pcm_s16le in.mov")
    without_decoder("in.mov")
    (lost,) = restore("in.mov", "out.mov")
    assert "spatial audio" in lost
    assert np.array_equal(samples("out.mov"), samples("in.mov"))


def test_a_video_is_not_silenced():
    ffmpeg(f"{PICTURE} {SOUND} -c:a pcm_s16le in.mov")
    without_decoder("in.mov")
    with pytest.raises(MediaError, match=r"in\.mov: there is no decoder for its sound"):
        restore("in.mov", "out.mov")
    assert [path.name for path in Path().iterdir()] == ["in.mov"]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize("offset", [3600, 95443.2], ids=["an hour in", "wrapping"])
def test_a_broadcasts_clock_does_not_lengthen_the_result(suffix, offset):
    ffmpeg(f"{FLASH} {BEEP} -c:v libx264 -output_ts_offset {offset} -muxdelay 0 in.ts")
    restore("in.ts", target := f"out.{suffix}")
    assert float(ffprobe(target)["format"]["duration"]) == pytest.approx(1, abs=0.05)
    assert flashes(target) == pytest.approx([0.6], abs=0.02)


def test_a_transport_stream_keeps_its_clock():
    ffmpeg(f"{PICTURE} {SOUND} -c:v libx264 -output_ts_offset 60 in.ts")
    restore("in.ts", "out.ts")
    assert times("out.ts") == pytest.approx(times("in.ts"))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi"])
def test_what_an_edit_list_cut_stays_cut(suffix):
    ffmpeg(f"{FLASH} {BEEP} whole.mp4")
    ffmpeg("-ss 0.4 -i whole.mp4 -c copy in.mp4")
    data = bytearray(Path("in.mp4").read_bytes())
    for at in (data.index(b"elst"), data.rindex(b"elst")):
        struct.pack_into(">I", data, at + 12, 400)  # It also ends after 400 ms.
    Path("in.mp4").write_bytes(data)
    restore("in.mp4", target := f"out.{suffix}")
    start = times(target)[0]
    assert len(frames(target)) == 10
    assert float(ffprobe(target)["format"]["duration"]) == pytest.approx(0.4, abs=0.05)
    assert times(target, "audio")[0] == pytest.approx(start, abs=0.025)
    assert [*flashes(target), *beeps(target)] == pytest.approx([start + 0.2] * 2, abs=0.005)


@pytest.mark.parametrize(
    ("offset", "rate", "suffix"),
    [(0, 48000, "mts"), (0, 48000, "mp4"), (500, 48000, "mkv"), (0, 44100, "webm")],
)
def test_joined_recordings_follow_one_another_in_step(offset, rate, suffix):
    ffmpeg(f"{FLASH} {BEEP} -c:v libx264 -c:a ac3 a.ts")
    ffmpeg(f"{FLASH} {BEEP} -c:v libx264 -c:a ac3 -ar {rate} -output_ts_offset {offset} b.ts")
    join("in.mts", "a.ts", "b.ts", "a.ts")
    restore("in.mts", target := f"out.{suffix}")
    assert len(frames(target)) == 75
    assert np.diff(flashes(target)) == pytest.approx([1, 1], abs=0.05)
    assert beeps(target) == pytest.approx(flashes(target), abs=0.02)


def test_a_long_still_is_no_join():
    ffmpeg(
        "-f lavfi -i testsrc2=96x64:5:13 -f lavfi -i sine=d=13 -vf \"select='lt(t,1)+gt(t,12)'\" "
        "-vsync vfr -c:v libx264 -bf 0 in.ts"
    )
    restore("in.ts", "out.mkv")
    assert np.diff(times("out.mkv")) == pytest.approx(np.diff(times("in.ts")), abs=2e-3)


def test_a_track_that_begins_midway_is_not_passed_over():
    ffmpeg("-f lavfi -i testsrc2=96x64:5:12 -c:v libx264 a.ts")
    ffmpeg(f"{PICTURE} {SOUND} -c:v libx264 b.ts")
    ffmpeg("-f lavfi -i testsrc2=96x64:25:4 -c:v libx264 -muxrate 1M c.ts")
    join("in.ts", "a.ts", "b.ts", "c.ts")
    with pytest.raises(MediaError, match="begins midway"):
        restore("in.ts", "out.mkv")
