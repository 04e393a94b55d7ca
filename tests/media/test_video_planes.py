"""The real-time model on YUV, against the same model on FFmpeg's RGB."""

from pathlib import Path

import numpy as np
import pytest
from clips import ffmpeg, pixels
from helpers import hazed, save
from skimage import color, data

from foanet_plugin import Restorer
from foanet_plugin.media.planes import Coding, Orientation, Planes
from foanet_plugin.media.video import storage, transcode

KINDS = {
    "601": "-pix_fmt yuv420p",
    "709": "-vf scale=out_color_matrix=bt709 -colorspace bt709 -pix_fmt yuv420p",
    "full": "-pix_fmt yuvj420p",
    "2020 in 10 bits": "-vf scale=out_color_matrix=bt2020 -colorspace bt2020nc -pix_fmt yuv420p10le",
    "bars": "-vf pad=600:500:0:50 -pix_fmt yuv420p",
}


@pytest.mark.parametrize(
    ("kind", "turn", "suffix"),
    [*((kind, 0, "mp4") for kind in KINDS), ("601", 90, "mp4"), ("601", 180, "mp4"), ("709", 0, "ts")],
)  # fmt: skip
def test_planes_give_what_rgb_gives(program, monkeypatch, kind, turn, suffix):
    program("ffmpeg")
    monkeypatch.setattr(storage, "encoder_settings", lambda _: ("libx264", dict(qp="0")))
    save("scene.png", hazed(data.coffee(), 0.6))
    ffmpeg(f"-loop 1 -i scene.png -frames 3 {KINDS[kind]} -qp 0 plain.mp4")
    ffmpeg(f"-i plain.mp4 -c copy -metadata:s:v rotate={turn} in.{suffix}")
    restorer, seen = Restorer(), []

    def process(frame):
        seen.append(type(frame))
        return restorer(frame)

    for name, planar in (("yuv", True), ("rgb", False)):
        transcode(Path(f"in.{suffix}"), Path(f"{name}.{suffix}"), lambda: process, planar)
    given, yuv, rgb = (pixels(f"{name}.{suffix}") for name in ("in", "yuv", "rgb"))
    assert seen == [Planes] * 3 + [np.ndarray] * 3
    assert np.abs(yuv - rgb).mean() < 2.5 and np.abs(yuv - given).mean() > 15


def test_the_colours_are_scikit_images():
    def rgb(planes):
        luma, *chroma = planes.samples
        full = np.dstack([luma, *(plane.repeat(2, 0).repeat(2, 1) for plane in chroma)])
        return color.ycbcr2rgb(full.astype(float)).clip(0, 1)

    y, u, v = color.rgb2ycbcr(hazed(data.coffee())).round().astype("u1").transpose(2, 0, 1)
    planes = Planes((y, u[::2, ::2], v[::2, ::2]), Coding.of(2, False, 8), Orientation())
    gap = 255 * (rgb(Restorer()(planes)) - Restorer()(rgb(planes)))
    assert np.abs(gap).mean() < 0.8 and np.abs(gap.mean((0, 1))).max() < 0.25


@pytest.mark.parametrize("bits", [8, 10])
def test_no_strength_changes_no_sample(bits):
    rng, kind = np.random.default_rng(0), "u1" if bits == 8 else "u2"
    samples = tuple(rng.integers(2**bits, size=(n, 2 * n), dtype=kind) for n in (18, 9, 9))
    result = Restorer(strength=0)(Planes(samples, Coding.of(1, False, bits), Orientation()))
    assert all(map(np.array_equal, result.samples, samples, strict=True))
