"""`foanet restore - -o -`."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from clips import PICTURE, SOUND, ffmpeg, ffprobe, frames, pixels, streams
from helpers import FOANET, hazed, photo, save

HEADER, FRAME = (
    b"YUV4MPEG2 W64 H48 F25:1 Ip A1:1 C420jpeg\n",
    b"FRAME\n" + bytes(range(128, 200)) * 64,
)


@pytest.fixture(autouse=True)
def _needs_ffmpeg(program):
    program("ffmpeg")


def piped(data, *words):
    return subprocess.run([*FOANET, "restore", *words], input=data, capture_output=True)


def started(out):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return subprocess.Popen([*FOANET, "restore", "-", "-o", out], **pipes)


@pytest.mark.parametrize(
    ("form", "answer"),
    [("yuv4mpegpipe", "yuv4mpegpipe"), ("nut -c:v rawvideo -c:a pcm_s16le", "nut"),
     ("mpegts -c:v libx264", "mpegts"), ("matroska", "matroska"), ("flv -c:v libx264 -c:a aac", "matroska")],
)  # fmt: skip
def test_a_stream_gives_what_a_file_does(foanet, form, answer):
    save("scene.png", hazed(photo(0, 96, 64)))
    ffmpeg(f"-loop 1 -i scene.png {SOUND} -t 1 -pix_fmt yuv420p in.mp4")
    foanet("restore", "in.mp4", "-o", "file.mp4")
    done = piped(ffmpeg(f"-i in.mp4 -f {form} -"), "-", "-o", "-")
    assert done.returncode == 0, done.stderr
    Path("stream").write_bytes(done.stdout)
    assert ffprobe("stream")["format"]["format_name"].startswith(answer)
    assert len(streams("stream", "audio")) == (answer != "yuv4mpegpipe")
    given, file, stream = map(pixels, ("in.mp4", "file.mp4", "stream"))
    assert np.abs(stream - file).mean() < 5 < np.abs(stream - given).mean() / 3


def test_each_raw_frame_comes_out_before_the_next_goes_in():
    with started("-") as process:
        for number in range(5):
            process.stdin.write(FRAME if number else HEADER + FRAME)
            process.stdin.flush()
            assert number or process.stdout.readline().startswith(b"YUV4MPEG2 W64 H48 F25:1")
            assert process.stdout.read(len(FRAME)).startswith(b"FRAME\n")
        process.stdin.close()
        assert process.stdout.read() == b"" and process.wait() == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_a_recording_keeps_it(number):
    with started("out.mp4") as process:
        process.stdin.write(HEADER + FRAME * 40)  # More than a pipe holds, so it has begun.
        process.stdin.flush()
        while not any(name.endswith(".partial") for name in os.listdir()):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(number)
        assert process.wait(120) == 0
    assert 0 < len(frames("out.mp4")) <= 40


def test_a_stream_that_breaks_off_keeps_its_whole_frames():
    data = ffmpeg(f"{PICTURE} -c:v rawvideo -f nut -")
    done = piped(data[:-3000], "-", "-o", "out.mkv")
    assert len(frames("out.mkv")) == 24 and b"could not be decoded" in done.stdout


def test_a_reader_that_leaves_ends_it_quietly():
    ffmpeg(f"{PICTURE} in.mp4")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*FOANET, "restore", "in.mp4", "-o", "-"], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("words", "message"),
    [("- -o -", "standard input"), ("a.png -o -", "one video"), ("- a.png -o out", "one video"),
     ("- -o a.png", "exists"), ("- -o out", "End the name")],
)  # fmt: skip
def test_what_cannot_stream_is_refused(words, message):
    done = piped(Path(save("a.png", photo())).read_bytes(), *words.split())
    assert done.returncode == 1 and not done.stdout and message in done.stderr.decode()
    assert os.listdir() == ["a.png"]
