import csv
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import hazed, photo, save
from skimage import data, io, metrics

from foanet_plugin.benchmark import reading, timing
from foanet_plugin.cli import build_parser
from foanet_plugin.errors import DataError
from foanet_plugin.evaluation import Results, Row
from foanet_plugin.export import export_onnx
from foanet_plugin.metrics import Protocol
from foanet_plugin.weights import read_weights


def loaded(name):
    return json.loads(Path(name).read_text())


@pytest.mark.parametrize(
    "protocol", [[], ["--ssim", "padded", "--channels", "y", "--ciede2000", "--crop-border", "3"]]
)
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


def test_a_folder_with_no_ground_truth_gets_niqe(foanet):
    save("a/astronaut.png", data.astronaut())
    foanet("score", "a", "--out", "m.json")
    assert loaded("m.json")["niqe"] == pytest.approx(3.1004, abs=1e-2)  # MMagic's, in float64.
    assert "needs ground truth" in foanet("score", "a", "--metrics", "psnr", fails=True).text
    save("a/flat.png", np.full((200, 200, 3), 90, np.uint8))
    assert "flat.png" in foanet("score", "a", fails=True).text


def test_saving_never_replaces_the_data(foanet, reside):
    words = "test", "foanet_its", "indoor", "--save-dir", reside / "SOTS/indoor/hazy"
    assert "own images" in foanet(*words, fails=True).text


@pytest.mark.parametrize(
    "words",
    [
        "score a b --report a/1.png",
        "score a b --report link.html",
        "score a b --out table.json",
        "test foanet_custom w.safetensors --degraded a --clean b --report link.html",
        "test foanet_custom w.safetensors --degraded linked --clean b --save-dir a",
        "publish w.safetensors -o w.safetensors --overwrite",
        "export w.safetensors -o w.safetensors --overwrite",
        "benchmark --peer aod-net=table.csv --out table.csv",
        "synthesize foanet_custom --degraded a --clean b -o a",
    ],
)
def test_no_output_replaces_an_input(foanet, words):
    save("a/1.png", hazed(photo()))
    save("b/1.png", photo())
    Path("linked").mkdir()
    for link in ("link.html", "linked/1.png"):
        Path(link).symlink_to(Path("a/1.png").absolute())
    Path("table.csv").write_text("name,degraded,clean\n")
    foanet("publish", "dark_channel", "-o", "w.safetensors")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    text = foanet(*words.split(), fails=True).text
    assert any(why in text for why in ("an input", ".html", "would replace", "not empty"))
    assert all(path.read_bytes() == content for path, content in before.items())


def test_testing_other_weights_keeps_the_earlier_scores(foanet, reside):
    for weights in ("indoor", "indoor", "dark_channel"):
        foanet("test", "foanet_its", weights, "--work-dir", "run")
    found = {path.name: loaded(path)["weights"] for path in Path("run").glob("*.json")}
    assert found == {"metrics.json": "dark_channel", "metrics.indoor.json": "indoor"}
    assert (
        str(loaded("run/metrics.indoor.json")["images"][0]["psnr"])
        in Path("run/metrics.indoor.csv").read_text()
    )


def test_a_score_that_is_not_finite_is_an_error():
    spoilt = np.zeros((16, 16, 3), np.float32)
    spoilt[0, 0, 0] = np.nan
    with pytest.raises(ValueError, match="not finite"):
        Protocol().score(spoilt, np.ones_like(spoilt))
    with pytest.raises(DataError, match="ssim of photo is not finite"):
        Results([Row("photo", dict(psnr=1.0, ssim=np.nan), "")], Protocol())


def test_a_new_card_wins_over_the_old_one(foanet):
    Path("card.json").write_text('{"terms": "mine"}')
    foanet("publish", "indoor", "-o", "w.safetensors", "--card", "card.json")
    old, new = (read_weights(name).card for name in ("indoor", "w.safetensors"))
    assert new["terms"] == "mine" != old["terms"] and new["scores"] == old["scores"]
    Path("card.json").write_text('{"psnr": NaN}')
    words = "publish", "indoor", "-o", "x.safetensors", "--card", "card.json"
    assert "NaN" in foanet(*words, fails=True).text


def test_every_command_imports_a_users_module(foanet):
    (commands,) = (action.choices for action in build_parser()._actions if action.choices)
    assert all("--import" in parser.format_help() for parser in commands.values())
    assert "Cannot import 'nowhere'" in foanet("models", "--import", "nowhere", fails=True).text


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
        "--peer",
        "My Net=peer.onnx",
        "--out",
        "b.json",
    )
    results = loaded("b.json")["results"]
    assert len({(row["work"], row["against"]) for row in results}) == len(results) >= 15
    assert sum(row["against"] == "My Net" for row in results) == 2


def test_the_benchmark_leaves_out_what_memory_cannot_hold(foanet, monkeypatch):
    monkeypatch.setattr("foanet_plugin.benchmark.forward.free_memory", lambda _: 1e6)
    assert (
        "Leaving out the large suite"
        in foanet("benchmark", "--suite", "large", "--scale", 0.03).text
    )


def test_the_benchmark_reports_each_sides_own_time(foanet, monkeypatch):
    """A clock that only the two sides of the scoring race move: 16 pairs at 1 s and at 3 s."""
    clock = SimpleNamespace(now=0.0)

    def costing(function, seconds):
        def call(*args, **options):
            clock.now += seconds
            return function(*args, **options)

        return call

    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    monkeypatch.setattr(reading, "_crops", lambda *_: ())
    monkeypatch.setattr(reading, "score_files", costing(reading.score_files, 16))
    monkeypatch.setattr(metrics, "structural_similarity", costing(metrics.structural_similarity, 3))
    text = foanet("benchmark", "--suite", "data", "--scale", 0.03, "--out", "b.json").text
    (row,) = loaded("b.json")["results"]
    assert (row["seconds"], row["other_seconds"], row["speedup"]) == (16, 48, 3)
    assert "3.0x faster than a scikit-image loop" in text
