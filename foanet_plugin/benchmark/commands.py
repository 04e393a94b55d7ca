"""Whole commands, each in its own process, against the least that they could take."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import av
import numpy as np

from foanet_plugin.benchmark.forward import paper_models, training_step
from foanet_plugin.benchmark.reading import write_pairs
from foanet_plugin.benchmark.timing import Bench, Ratio, scene
from foanet_plugin.errors import FoanetError
from foanet_plugin.jobs import threaded
from foanet_plugin.media.images import Picture, read_picture, write_picture
from foanet_plugin.media.video import encoder_settings


def whole_commands(bench: Bench) -> Iterator[Ratio]:
    """``foanet restore`` on a photo, a folder and a video; and ``foanet train``."""
    for measure in (_photo, _folder, _video, _training):
        with tempfile.TemporaryDirectory() as folder:
            yield from measure(bench, Path(folder))


def _python(*words: str | Path, **environment: str) -> None:
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        raise FoanetError(f"A timed command failed:\n{done.stderr}")


def _restore(bench: Bench, source: Path, target: Path, **environment: str) -> None:
    options = "-o", target, "--overwrite", "--device", str(bench.device)
    _python("-m", "foanet_plugin", "restore", source, *options, **environment)


def _photo(bench: Bench, folder: Path) -> Iterator[Ratio]:
    width, height = bench.size(1920, 1080)
    write_picture(folder / "in.jpg", Picture(scene(width, height)))
    restore = partial(_restore, bench, folder / "in.jpg", folder / "out.jpg")

    def first_use() -> None:
        restore(NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder))

    later, first, theirs = bench.race(restore, first_use, partial(_python, "-c", "import torch"))
    work = f"foanet restore, one {width}x{height} photo"
    yield Ratio(work, "import torch", later, theirs)
    yield Ratio(f"{work}, with nothing compiled yet", "import torch", first, theirs)


def _folder(bench: Bench, folder: Path) -> Iterator[Ratio]:
    (width, height), count = bench.size(4000, 3000), max(2, round(100 * bench.scale))
    paths = [folder / "in" / f"{number}.jpg" for number in range(count)]
    write_picture(paths[0], Picture(scene(width, height)))
    for path in paths[1:]:
        path.write_bytes(paths[0].read_bytes())

    def recode(path: Path) -> None:
        write_picture(folder / "plain" / path.name, read_picture(path))

    restore = partial(_restore, bench, folder / "in", folder / "out")
    times = bench.race(restore, lambda: list(threaded(recode, paths)), warm_up=False)
    work = f"foanet restore, {count} JPEGs of {width}x{height}"
    yield Ratio(work, "decoding and encoding on as many threads", *times)


def _video(bench: Bench, folder: Path) -> Iterator[Ratio]:
    (width, height), count = bench.size(1920, 1080), max(4, round(300 * bench.scale))
    panorama = scene(width + 2 * count, height)
    views = (np.ascontiguousarray(panorama[:, 2 * n : 2 * n + width]) for n in range(count))
    _encode(folder / "in.mp4", map(av.VideoFrame.from_ndarray, views), width, height)

    def recode() -> None:
        with av.open(str(folder / "in.mp4")) as reader:
            reader.streams.video[0].codec_context.thread_type = "AUTO"
            _encode(folder / "plain.mp4", reader.decode(video=0), width, height)

    restore = partial(_restore, bench, folder / "in.mp4", folder / "out.mp4")
    ours, theirs = bench.race(restore, recode, warm_up=False)
    work = f"foanet restore, {count} frames of {width}x{height} video"
    yield Ratio(
        work, "decoding and encoding", ours, theirs, notes=dict(frames_a_second=count / ours)
    )


def _encode(path: Path, frames: Iterator[av.VideoFrame], width: int, height: int) -> None:
    codec, options = encoder_settings("mp4")
    with av.open(str(path), "w") as writer:
        stream = writer.add_stream(codec, 30, options, width=width, height=height)
        stream.codec_context.thread_type = "AUTO"
        for frame in frames:
            frame.pict_type = 0  # Let the encoder choose, as it does for restored frames.
            writer.mux(stream.encode(frame))
        writer.mux(stream.encode(None))


def _training(bench: Bench, folder: Path) -> Iterator[Ratio]:
    write_pairs(bench, folder / "set", 8)
    options = {
        "train_cfg.max_iters": 10 * bench.repeats,
        "train_dataloader.dataset.crop": bench.size(200, 200)[0],
        "default_hooks.logger.interval": 1,
        "train_dataloader.dataset.hold_out": 0,
        "pack_dir": folder / "packs",
    }
    _python(
        "-m", "foanet_plugin", "train", "foanet_its", "--work-dir", folder / "run",
        "--degraded", folder / "set/hazy", "--clean", folder / "set/clear",
        "--cfg-options", *(f"{key}={value}" for key, value in options.items()),
    )  # fmt: skip
    lines = next(folder.glob("run/*/vis_data/scalars.json")).read_text().splitlines()
    ours = statistics.median(json.loads(line)["train/seconds_per_step"] for line in lines)
    step = training_step(bench, paper_models(bench)[0], 1)
    bare = statistics.median(bench.timed(step) for _ in lines)
    yield Ratio("foanet train, one step", "the bare forward and backward pass", ours, bare)
