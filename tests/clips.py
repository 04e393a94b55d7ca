"""Makes tiny videos with the ffmpeg program, and reads results back with it."""

import json
import shlex
import struct
import subprocess
from functools import lru_cache
from pathlib import Path

import numpy as np

from foanet_plugin.media.video import transcode

PICTURE = "-f lavfi -i testsrc2=size=96x64:rate=25:duration=1"
SMOOTH = "-f lavfi -i gradients=size=96x64:rate=25:duration=1:seed=1:c0=0x305080:c1=0xc0a070"
SOUND = "-f lavfi -i sine=sample_rate=48000:duration=1"
# Both begin at 0.6 seconds.
FLASH = "-f lavfi -i \"color=black:96x64:25:1,drawbox=c=white:t=fill:enable='gte(t,0.59)'\""
BEEP = "-f lavfi -i \"aevalsrc='0.5*sin(3000*t)*gte(t,0.6)':s=48000:d=1\""


def ffmpeg(words):
    done = subprocess.run(["ffmpeg", "-v", "error", "-y", *shlex.split(words)], capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def ffprobe(path):
    """All that is in a file. Starting the program is what takes time, so it starts once."""
    return _report(Path(path).resolve(), Path(path).stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _report(path, _version):
    parts = "-show_streams", "-show_format", "-show_chapters", "-show_frames"
    command = ["ffprobe", "-v", "error", "-of", "json", *parts, path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def streams(path, kind):
    return [stream for stream in ffprobe(path)["streams"] if stream["codec_type"] == kind]


def frames(path, kind="video", track=0):
    index = streams(path, kind)[track]["index"]
    return [frame for frame in ffprobe(path)["frames"] if frame.get("stream_index") == index]


def times(path, kind="video"):
    """A frame with no stamp, as in a program stream, follows the one before at 25 a second."""
    found = [-0.04]
    for frame in frames(path, kind):
        found.append(float(frame.get("best_effort_timestamp_time", found[-1] + 0.04)))
    return np.array(found[1:])


def pixels(path, layout="rgb24", before="", after="", track=0):
    """The frames as they are shown, each as one row of samples."""
    words = f"{before} -i {path} -map v:{track} {after} -vsync passthrough -pix_fmt {layout}"
    data = np.frombuffer(ffmpeg(f"{words} -f rawvideo -"), np.uint8)
    return data.reshape(len(frames(path, track=track)), -1).astype(float)


def samples(path, words=""):
    return np.frombuffer(ffmpeg(f"-i {path} -map a:0 {words} -f f32le -"), np.float32)


def flashes(path):
    """The times at which the picture turns white."""
    bright = pixels(path, "gray").mean(1) > 128
    return times(path)[1:][bright[1:] & ~bright[:-1]]


def beeps(path):
    """The times at which sound begins."""
    sound = np.abs(samples(path, "-af aresample=8000:async=1:min_hard_comp=0.005 -ac 1"))
    loud = np.flatnonzero(sound > 0.15)
    return loud[np.diff(loud, prepend=-9999) > 800] / 8000 + times(path, "audio")[0]


def restore(source, target, process=lambda pixels: pixels):
    return transcode(Path(source), Path(target), lambda: process)


def join(target, *parts):
    Path(target).write_bytes(b"".join(Path(part).read_bytes() for part in parts))


def add_box(path, parents, kind, content):
    """Append a box to the last of these nested ones, in an MP4 whose index is at its end."""
    data, box = bytearray(Path(path).read_bytes()), struct.pack(">I4s", len(content) + 8, kind)
    at = data.rindex(b"moov")
    for parent in ["moov", *parents.split()]:
        at = data.index(parent.encode(), at)
        (size,) = struct.unpack_from(">I", data, at - 4)
        struct.pack_into(">I", data, at - 4, size + len(box + content))
    data[at - 4 + size : at - 4 + size] = box + content
    Path(path).write_bytes(data)
