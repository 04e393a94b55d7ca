import re
import struct
from fractions import Fraction
from pathlib import Path

import pytest
from clips import PICTURE, SOUND, add_box, ffmpeg, ffprobe, frames, restore, streams

HDR = "-pix_fmt yuv420p10le -color_primaries bt2020 -colorspace bt2020nc -color_trc smpte2084"
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=error"
MASTERING = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)"
SAMPLE_ENTRY = "trak mdia minf stbl stsd"
SPHERE = (
    '<rdf:SphericalVideo xmlns:GSpherical="http://ns.google.com/videos/1.0/spherical/">'
    "<GSpherical:Spherical>true</GSpherical:Spherical>"
    "<GSpherical:Stitched>true</GSpherical:Stitched>"
    "<GSpherical:StitchingSoftware>test</GSpherical:StitchingSoftware>"
    "<GSpherical:ProjectionType>equirectangular</GSpherical:ProjectionType>"
    "<GSpherical:StereoMode>top-bottom</GSpherical:StereoMode></rdf:SphericalVideo>"
)


@pytest.fixture(autouse=True)
def _programs(program):
    program("ffmpeg")


def tags(owner):
    return {key.lower(): value for key, value in owner.get("tags", {}).items()}


def side_data(owner):
    return {entry["side_data_type"]: entry for entry in owner.get("side_data_list", [])}


@pytest.mark.parametrize("suffix", ["mov", "mp4", "mkv"])
def test_a_phones_place_date_and_model_are_kept(suffix):
    given = {
        "com.apple.quicktime.location.iso6709": "+47.1+008.2/",
        "com.apple.quicktime.creationdate": "2024-05-01T10:00:00+0200",
        "com.apple.quicktime.model": "Téléphone",
    }
    words = " ".join(f"-metadata {key}={value}" for key, value in given.items())
    ffmpeg(f"{PICTURE} {words} -movflags use_metadata_tags in.mov")
    assert restore("in.mov", f"out.{suffix}") == []
    assert given.items() <= tags(ffprobe(f"out.{suffix}")["format"]).items()


def test_tracks_keep_their_labels_but_not_their_old_statistics():
    ffmpeg(
        f"{PICTURE} {SOUND} -map 0 -map 1 -map 1 -metadata:s:v title=Main -metadata:s:v BPS-eng=1 "
        "-metadata:s:a:1 language=fin -disposition:a:0 0 -disposition:a:1 default+comment "
        "-c:a:0 flac -c:a:1 adpcm_ms in.mkv"
    )
    assert restore("in.mkv", "out.mkv") == []
    picture, first, second = ffprobe("out.mkv")["streams"]
    assert tags(picture)["title"] == "Main"
    assert not {"bps-eng", "bps", "encoder"} & set(tags(picture))
    assert tags(second)["language"] == "fin"
    assert [track["disposition"]["default"] for track in (first, second)] == [0, 1]
    assert second["disposition"]["comment"]


@pytest.fixture
def film():
    Path("cues.srt").write_text("1\n00:00:00,200 --> 00:00:00,600\nGrüße\n", "utf-8")
    chapter = "[CHAPTER]\nTIMEBASE=1/10\nSTART={}\nEND={}\ntitle={}\n".format
    Path("tags.txt").write_text(
        f";FFMETADATA1\ntitle=Film\n{chapter(0, 4, 'One')}{chapter(4, 10, 'Two')}"
    )
    Path("font.ttf").write_bytes(b"letters")
    ffmpeg(f"{PICTURE} -frames:v 1 cover.jpg")
    common = f"{PICTURE} -i cues.srt -i tags.txt -i cover.jpg -map_metadata 2 -map 0 -map 1"
    ffmpeg(f"{common} -map 3 -c:v:1 copy -disposition:v:1 attached_pic -c:s mov_text in.mp4")
    ffmpeg(
        f"{common} -c:s ass -attach font.ttf -metadata:s:t:0 mimetype=font/ttf "
        "-attach cover.jpg -metadata:s:t:1 mimetype=image/jpeg in.mkv"
    )


@pytest.mark.parametrize("target", ["out.mp4", "out.mkv"])
@pytest.mark.parametrize("source", ["in.mp4", "in.mkv"])
def test_chapters_subtitles_fonts_and_cover_are_kept(film, source, target):
    lost = restore(source, target)
    found = ffprobe(target)
    assert tags(found["format"])["title"] == "Film"
    chapters = [(float(each["start_time"]), tags(each)["title"]) for each in found["chapters"]]
    assert chapters == [(0, "One"), (0.4, "Two")]
    assert "00:00:00,200 --> 00:00:00,600\nGrüße" in re.sub(
        "<.*?>", "", ffmpeg(f"-i {target} -f srt -").decode()
    )
    assert streams(target, "video")[1]["disposition"]["attached_pic"]
    assert ffmpeg(f"-i {target} -map v:1 -c copy -f mjpeg -") == Path("cover.jpg").read_bytes()
    if (source, target) == ("in.mkv", "out.mkv"):
        ffmpeg(f"-dump_attachment:t:0 back.ttf -i {target} -t 0 -f null -")
        assert Path("back.ttf").read_bytes() == b"letters"
    fonts_lost = (source, target) == ("in.mkv", "out.mp4")
    assert lost == ["attached files, such as subtitle fonts"] * fonts_lost


def test_what_a_container_cannot_hold_is_named(film):
    lost = restore("in.mp4", "out.ts")
    assert lost == ["a subtitle track", "chapters", "cover art", "video tags (title)"]


@pytest.mark.parametrize("suffix", ["mov", "mp4", "mkv"])
def test_the_timecode_is_kept(suffix):
    ffmpeg("-f lavfi -i testsrc2=96x64:30000/1001:0.2 -c:v prores -timecode '01:02:03;04' in.mov")
    assert restore("in.mov", f"out.{suffix}") == []
    assert tags(streams(f"out.{suffix}", "video")[0])["timecode"] == "01:02:03;04"


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "webm"])
def test_hdr10_keeps_its_mastering_data(suffix):
    ffmpeg(f"{PICTURE} -t 0.2 {HDR} {X265}:master-display={MASTERING}:max-cll=1000,400 in.mp4")
    assert restore("in.mp4", f"out.{suffix}") == []
    old, new = frames("in.mp4")[0], frames(f"out.{suffix}")[0]
    assert (new["pix_fmt"], new["color_transfer"]) == ("yuv420p10le", "smpte2084")

    def numbers(frame):
        found = side_data(frame)
        entry = found["Mastering display metadata"] | found["Content light level metadata"]
        del entry["side_data_type"]
        return {key: float(Fraction(value)) for key, value in entry.items()}

    assert numbers(new) == pytest.approx(numbers(old), abs=1e-4)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm"])
def test_360_degree_and_3d_tags_are_kept(suffix):
    ffmpeg(f"{PICTURE} -t 0.2 -c:v mpeg4 in.mp4")
    name = bytes.fromhex("ffcc8263f8554a938814587a02521fdd")
    add_box("in.mp4", "trak", b"uuid", name + SPHERE.encode())
    assert restore("in.mp4", f"out.{suffix}") == []
    found = side_data(streams(f"out.{suffix}", "video")[0])
    assert found["Spherical Mapping"]["projection"] == "equirectangular"
    assert found["Stereo 3D"]["type"] == "top and bottom"
    assert "360-degree tags" in restore("in.mp4", "out.avi")


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])
def test_dolby_vision_is_named_and_not_left_stale(suffix):
    ffmpeg(f"{PICTURE} -frames:v 1 {HDR} {X265} in.mp4")
    record = struct.pack(">BBHB19x", 1, 0, 8 << 9 | 1 << 3 | 0b101, 1 << 4)  # Profile 8.1.
    add_box("in.mp4", f"{SAMPLE_ENTRY} hev1", b"dvvC", record)
    assert "DOVI configuration record" in side_data(streams("in.mp4", "video")[0])
    assert restore("in.mp4", f"out.{suffix}") == ["Dolby Vision data"]
    assert "DOVI configuration record" not in side_data(streams(f"out.{suffix}", "video")[0])


def test_captions_and_a_camcorders_date_stay_with_their_frames():
    ffmpeg(f"{PICTURE} -t 0.2 -g 1 plain.h264")
    captions = b"\xb5\x00\x31GA94\x03\x41\xff\xfc\xc8\xe9\xff"
    date = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM\x01\x18\x02\x20\x24\x05"
    messages = b"".join(
        b"\0\0\1\x06" + bytes([kind, len(body)]) + body + b"\x80"
        for kind, body in [(4, captions), (5, date)]
    )
    data = Path("plain.h264").read_bytes().replace(b"\0\0\1\x65", messages + b"\0\0\1\x65")
    Path("in.h264").write_bytes(data)
    ffmpeg("-i in.h264 -c copy in.mp4")
    assert restore("in.mp4", "out.mts") == []
    assert all("ATSC A53 Part 4 Closed Captions" in side_data(each) for each in frames("out.mts"))
    assert ffmpeg("-i out.mts -c copy -f h264 -").count(date) == 5


def test_a_gopros_sensor_track_is_copied_or_named():
    ffmpeg(f"{PICTURE} -timecode 00:00:01:00 in.mp4")
    data = Path("in.mp4").read_bytes()
    at = data.rindex(b"tmcd")  # The timecode's sample description becomes that of the readings.
    Path("in.mp4").write_bytes(data[:at] + b"gpmd" + data[at + 4 :])
    restore("in.mp4", "out.mp4")
    assert [track["codec_tag_string"] for track in streams("out.mp4", "data")] == ["gpmd"]
    readings = [ffmpeg(f"-i {path} -map d -c copy -f data -") for path in ("in.mp4", "out.mp4")]
    assert readings[0] == readings[1] != b""
    assert "sensor readings" in restore("in.mp4", "out.mkv")[0]
