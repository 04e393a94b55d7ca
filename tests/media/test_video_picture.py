from pathlib import Path

import numpy as np
import pytest
from clips import (
    FLASH,
    PICTURE,
    SMOOTH,
    ffmpeg,
    flashes,
    frames,
    join,
    pixels,
    restore,
    streams,
    times,
)

from foanet_plugin.errors import MediaError
from foanet_plugin.media.video import transcode

FADING = "format=rgba,geq=r='r(X,Y)':g='g(X,Y)':b='b(X,Y)':a='X*2.7'"


@pytest.fixture(autouse=True)
def _programs(program):
    program("ffmpeg")


def sizes(path):
    return [(frame["width"], frame["height"]) for frame in frames(path)]


@pytest.mark.parametrize(
    ("source", "codec", "top", "target"),
    [
        ("mts", "libx264", 1, "mts"),
        ("mts", "libx264", 0, "mp4"),
        ("mpg", "mpeg2video", 0, "mpg"),
        ("mov", "prores_ks", 0, "mkv"),
        ("mkv", "ffvhuff -flags -ildct -field_order bb", 0, "mp4"),
        ("ts", "mpeg2video", 1, "avi"),
    ],
)
def test_fields_keep_their_order_and_their_own_colours(source, codec, top, target):
    source, target = f"in.{source}", f"out.{target}"
    ffmpeg(
        "-f lavfi -i color=0xc04040:96x32:25:0.4 -f lavfi -i color=0x4040c0:96x32:25:0.4 "
        f"-filter_complex vstack,il=l=i:c=i,setfield={'bt'[top]}ff "
        f"-flags +ildct+ilme -c:v {codec} -top {top} -q:v 2 {source}"
    )
    restore(source, target)
    found = {(frame["interlaced_frame"], frame["top_field_first"]) for frame in frames(target)}
    assert found == {(1, top)}
    assert streams(target, "video")[0]["field_order"] == ("bb", "tt")[top]
    fields = [pixels(path, after="-vf separatefields") for path in (source, target)]
    assert np.abs(fields[0] - fields[1]).mean() < 3


@pytest.mark.parametrize("suffix", ["ts", "mp4"])
def test_interlacing_that_begins_midway_is_kept(suffix):
    ffmpeg(f"{PICTURE} -c:v libx264 a.ts")
    ffmpeg(f"{PICTURE} -c:v libx264 -flags +ildct -top 1 b.ts")
    join("in.ts", "a.ts", "b.ts")
    restore("in.ts", f"out.{suffix}")
    late = frames(f"out.{suffix}")[25:]
    assert [(frame["interlaced_frame"], frame["top_field_first"]) for frame in late] == [
        (1, 1)
    ] * 25


@pytest.mark.parametrize(
    ("source", "options", "target", "error"),
    [
        ("mov", "-c:v qtrle", "mov", 0),
        ("mov", "-c:v png", "mkv", 0),
        ("avi", "-c:v ffv1 -pix_fmt bgra", "avi", 0),
        ("mov", "-c:v prores_ks -pix_fmt yuva444p10le", "mov", 1),
        ("webm", "-pix_fmt yuva420p", "webm", 2),
        ("webm", "-pix_fmt yuva420p -c:v libvpx -auto-alt-ref 0", "mov", 1),
    ],
)
def test_alpha_is_kept_while_the_colour_changes(source, options, target, error):
    source, target = f"in.{source}", f"out.{target}"
    ffmpeg(f'{SMOOTH} -t 0.2 -vf "{FADING}" {options} {source}')

    def halve(image):
        result = image.copy()
        result[..., :3] //= 2
        return result

    restore(source, target, halve)

    def read(path):
        decoder = dict(vp8="-c:v libvpx", vp9="-c:v libvpx-vp9")
        before = decoder.get(streams(path, "video")[0]["codec_name"], "")
        return pixels(path, "rgba", before).reshape(-1, 4)

    old, new = read(source), read(target)
    assert np.ptp(old[:, 3]) > 200
    assert np.abs(new[:, 3] - old[:, 3]).mean() <= error
    assert np.abs(new[:, :3] - old[:, :3] / 2).mean() < 2.5


def test_alpha_that_is_opaque_fits_anywhere():
    ffmpeg(f"{SMOOTH} -pix_fmt argb -c:v qtrle in.mov")
    restore("in.mov", "out.mp4")
    assert np.abs(pixels("out.mp4") - pixels("in.mov")).mean() < 2


@pytest.mark.parametrize(
    ("options", "target", "reason"),
    [
        (f'-vf "{FADING}" -c:v png', "mp4", "partly transparent"),
        ("-flags +ildct -top 1", "webm", "interlaced"),
        ("-colorspace ycgco", "mp4", "YCgCo"),
        ("-colorspace bt2020c", "mp4", "constant luminance"),
    ],
)
def test_a_refusal_gives_the_true_reason(options, target, reason):
    ffmpeg(f"{PICTURE} -t 0.2 {options} in.mov")
    with pytest.raises(MediaError, match=rf"Cannot restore in\.mov: .*{reason}"):
        restore("in.mov", f"out.{target}")
    assert [path.name for path in Path().iterdir()] == ["in.mov"]


@pytest.mark.parametrize(
    "options",
    [
        "-pix_fmt yuv420p -color_trc log100 -color_primaries film",
        "-pix_fmt yuv420p -bsf:v h264_metadata=matrix_coefficients=3:colour_primaries=0",
        "-pix_fmt yuv420p -colorspace smpte240m",
        "-pix_fmt yuv422p10le -colorspace fcc",
        "-pix_fmt gray",
        "-c:v libx264rgb",
        "-c:v png -pix_fmt pal8",
        "-c:v ffv1 -pix_fmt gray16le",
    ],
)
def test_unusual_colours_look_the_same(options):
    ffmpeg(f"{SMOOTH} -t 0.2 {options} in.mkv")
    restore("in.mkv", "out.mkv")
    change = (pixels("out.mkv") - pixels("in.mkv")).reshape(-1, 3)
    assert np.abs(change.mean(0)).max() < 2
    assert np.abs(change).mean() < (9 if "pal8" in options else 2.5)  # Its dither is smoothed.


def test_each_picture_track_has_its_own_process():
    ffmpeg(f"{SMOOTH} -f lavfi -i color=0x808080:48x32:10:1 -map 0 -map 1 in.mp4")
    divisors = iter([1, 2])

    def new_process():
        divisor = next(divisors)
        return lambda image: image // divisor

    assert transcode(Path("in.mp4"), Path("out.mkv"), new_process) == []
    for track in (0, 1):
        expected = pixels("in.mp4", track=track) / (track + 1)
        assert np.abs(pixels("out.mkv", track=track) - expected).mean() < 2.5


@pytest.fixture
def turned():
    ffmpeg("-f lavfi -i color=white:96x64:25:0.4 -c:v libx264 a.ts")
    ffmpeg("-f lavfi -i color=white:64x128:25:0.4 -c:v libx264 b.ts")
    join("in.ts", "a.ts", "b.ts", "a.ts")


@pytest.mark.parametrize("suffix", ["mts", "mkv", "webm"])
def test_frames_keep_their_own_sizes(turned, suffix):
    restore("in.ts", f"out.{suffix}")
    assert sizes(f"out.{suffix}") == sizes("in.ts")
    assert np.diff(times(f"out.{suffix}")) == pytest.approx(0.04)


@pytest.mark.parametrize("suffix", ["mp4", "avi"])
def test_frames_keep_their_shapes_between_bars_where_there_is_one_size(turned, suffix):
    restore("in.ts", f"out.{suffix}")
    white = pixels(f"out.{suffix}", "gray").reshape(30, 128, 96) > 128
    assert [(frame.any(0).sum(), frame.any(1).sum()) for frame in white] == sizes("in.ts")


@pytest.mark.parametrize("suffix", ["mov", "webm", "mpg"])
def test_wide_pixels_keep_the_pictures_shape(suffix):
    ffmpeg(f"{SMOOTH} -t 0.2 -vf setdar=16/9 in.mkv")
    restore("in.mkv", f"out.{suffix}")
    width, height = streams(f"out.{suffix}", "video")[0]["display_aspect_ratio"].split(":")
    assert int(width) / int(height) == pytest.approx(16 / 9, abs=0.02)


@pytest.mark.parametrize(("degrees", "suffix"), [(90, "mkv"), (180, "ts"), (270, "avi")])
def test_a_turned_video_is_shown_alike_where_no_turn_can_be_stated(degrees, suffix):
    ffmpeg(f"{SMOOTH} -t 0.2 flat.mp4")
    ffmpeg(f"-i flat.mp4 -c copy -metadata:s:v rotate={degrees} in.mp4")
    restore("in.mp4", f"out.{suffix}")
    assert np.abs(pixels(f"out.{suffix}") - pixels("in.mp4")).mean() < 2.5


def test_a_recording_that_begins_between_key_frames_loses_no_more():
    ffmpeg(f"{PICTURE} -c:v libx264 -g 10 whole.ts")
    data = Path("whole.ts").read_bytes()
    Path("in.ts").write_bytes(data[len(data) // 188 // 4 * 188 :])
    restore("in.ts", "out.mp4")
    assert len(frames("out.mp4")) == len(frames("in.ts")) >= 5


def test_a_video_that_lacks_only_its_last_frames_is_refused():
    ffmpeg(f"{PICTURE} -movflags faststart in.mp4")
    Path("in.mp4").write_bytes(Path("in.mp4").read_bytes()[:-200])
    with pytest.raises(MediaError, match="cut short"):
        restore("in.mp4", "out.mp4")


@pytest.mark.parametrize("suffix", ["avi", "ts", "mpg"])
def test_a_screen_recordings_pauses_are_kept(suffix):
    ffmpeg(f"{FLASH} -vf \"select='lt(n,6)+gte(n,15)'\" -vsync vfr in.mp4")
    restore("in.mp4", target := f"out.{suffix}")
    assert flashes(target) - times(target)[0] == pytest.approx([0.6], abs=0.005)
