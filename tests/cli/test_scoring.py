import csv
import json
from pathlib import Path

import pytest
import torch
from helpers import hazed, photo, save
from skimage import io, metrics

from foanet_plugin.export import export_onnx


def loaded(name):
    return json.loads(Path(name).read_text())


@pytest.mark.parametrize("protocol", [[], ["--ssim", "padded", "--channels", "y", "--ciede2000"]])
def test_scoring_the_saved_pngs_gives_the_test_commands_numbers(foanet, reside, protocol):
    text = foanet(
        "test", "foanet_its", "indoor", "--out", "a.json", "--save-dir", "saved", *protocol
    ).text
    foanet("score", "saved", reside / "SOTS/indoor/gt", "--out", "b.json", *protocol)
    tested, scored = loaded("a.json"), loaded("b.json")
    for key in set(scored) - {"images"}:
        assert tested[key] == pytest.approx(scored[key], abs=1e-5), key
    assert f"{tested['input_psnr']:.4f}" in text and f"{tested['ssim']:.4f}" in text
    assert tested["protocol"]["channels"] == ("y" if protocol else "rgb")


def test_saving_never_replaces_the_data(foanet, reside):
    words = "test", "foanet_its", "indoor", "--save-dir", reside / "SOTS/indoor/hazy"
    assert "own images" in foanet(*words, fails=True).text


def test_names_stay_text_in_the_csv(foanet):
    save("a/=1+1,x.png", hazed(photo()))
    save("b/=1+1,x.png", photo())
    foanet("score", "a", "b", "--out", "m.json")
    (row,) = csv.DictReader(Path("m.csv").read_text().splitlines())
    assert row["name"] == "'=1+1,x" and float(row["psnr"]) == loaded("m.json")["psnr"]


def test_real_sots_scores_match_scikit_image(foanet, real_data):
    folder = real_data / "RESIDE/SOTS/outdoor"
    foanet("score", folder / "hazy", folder / "clear", "--out", "m.json")
    for row in loaded("m.json")["images"][::5]:
        a = io.imread(folder / f"hazy/{row['name']}.jpg")
        b = io.imread(folder / f"clear/{row['name'][:4]}.png")[..., :3]
        ssim = metrics.structural_similarity(
            a, b, channel_axis=2, gaussian_weights=True, use_sample_covariance=False
        )
        assert (row["psnr"], row["ssim"]) == pytest.approx(
            (metrics.peak_signal_noise_ratio(a, b), ssim), abs=1e-4
        )


def test_the_benchmark_measures_every_suite(foanet):
    export_onnx(torch.nn.Conv2d(3, 3, 1), Path("peer.onnx"))
    foanet(
        "benchmark",
        "--suite",
        "all",
        "--scale",
        0.03,
        "--repeats",
        1,
        "--peer",
        "aod-net=peer.onnx",
        "--out",
        "b.json",
    )
    results = loaded("b.json")["results"]
    assert len(results) == 15 and all(row["speedup"] > 0 for row in results)
