import csv
import json
import shutil
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
import pytest
import torch
from helpers import SMALL, photo, save
from torch import nn

from foanet_plugin.comparison import costs, figure
from foanet_plugin.config import load_config
from foanet_plugin.engine.model import RestorationModel
from foanet_plugin.export import export_onnx
from foanet_plugin.media.images import read_picture
from foanet_plugin.networks import FOANet
from foanet_plugin.weights import read_weights


@pytest.fixture
def compare(foanet, reside):
    def call(*methods, **options):
        words = "--test", "S=foanet_its", "--size", "32x32", "-o", "out"
        return foanet("compare", "--weights", *methods, *words, **options).text

    return call


def test_the_table_holds_the_test_commands_scores(foanet, compare):
    psnr = []
    for name in ("indoor", "dark_channel"):
        foanet("test", "foanet_its", name, "--out", "m.json", "--save-dir", name + "_results")
        psnr.append(json.loads(Path("m.json").read_text())["psnr"])
    odd = "=1|a_b & 5%"
    compare("indoor", f"{odd}=dark_channel_results", "both=indoor", "both=dark_channel_results")
    rows = list(csv.DictReader(Path("out/table.csv").read_text().splitlines()))
    assert [row["Method"] for row in rows] == ["Input", "indoor", f"'{odd}", "both"]
    assert [row["S PSNR"] for row in rows[1:]] == [f"{x:.2f}" for x in (*psnr, fmean(psnr))]
    assert rows[3]["S PSNR std"] == f"{stdev(psnr):.2f}"
    second, best = sorted((row["S PSNR"] for row in rows), key=float)[-2:]
    markdown, latex = (Path(f"out/table.{kind}").read_text("utf-8") for kind in ("md", "tex"))
    assert all(part in markdown for part in (f" **{best}**", f" *{second}*", r"=1\|a_b \& 5%"))
    assert all(part in latex for part in (rf"\textbf{{{best}}}", r"=1\textbar{}a\_b \& 5\%"))
    assert Path("out/figure.pdf").read_bytes().startswith(b"%PDF")


def test_only_what_changed_is_scored_again(compare, reside):
    shutil.copytree(reside / "SOTS/indoor/hazy", "theirs")
    assert "Reusing" not in compare("theirs")
    save("theirs/1400_1.png", photo(1))
    text = compare("theirs")
    assert "scores of Input" in text and "scores of theirs" not in text
    save(reside / "SOTS/indoor/gt/1400.png", photo(2))
    assert "Reusing" not in compare("theirs")
    Path("theirs/1401_1.png").unlink()
    assert "no result for 1 of" in compare("theirs", fails=True)


def test_multiply_adds_include_the_kernels():
    extractor, head = 9 * (3 * 32 + 8 * 32 * 32), 32 * 3
    bank = 9 * 32 * 32 + 32 * (1 + 2 * (9 + 25 + 49) + 9)  # Nine matrices, and eight filters.
    expected = extractor + 11 * bank + 10 * 9 * 32 + head
    assert costs.multiply_adds(FOANet(), 256, 256) / 256**2 == pytest.approx(expected, rel=1e-3)


def test_an_onnx_file_costs_what_its_network_does():
    down, up = nn.Conv2d(3, 6, 2, 2, groups=3), nn.ConvTranspose2d(6, 3, 2, 2)
    export_onnx(network := nn.Sequential(down, nn.Conv2d(6, 6, 3, padding=1), up), Path("n.onnx"))
    for each in (network, read_weights("n.onnx").build()):
        assert costs.multiply_adds(each, 64, 32) == 32 * 16 * (24 + 324 + 72)
        assert costs.parameter_count(each) == 30 + 330 + 75


def test_the_first_crop_is_where_the_methods_differ():
    a = photo(0, 400, 300)
    b = a.copy()
    b[200:240, 300:340] = 255 - b[200:240, 300:340]
    x, y, side = figure.telling_boxes([a, b])[0]
    assert x < 320 < x + side and y < 220 < y + side


def test_the_printed_config_loads_as_itself(foanet):
    text = foanet("config", "foanet_its", "--cfg-options", "train_cfg.max_iters=7").text
    Path("resolved.py").write_text(text)
    assert load_config("resolved.py")["train_cfg"]["max_iters"] == 7
    assert foanet("config", "resolved.py").text == text


def test_the_sheet_shows_what_the_first_step_gets(foanet, training, monkeypatch):
    seen, losses = [], RestorationModel._losses

    def spy(model, degraded, clean):
        seen.append((degraded[0], clean[0]))
        return losses(model, degraded, clean)

    monkeypatch.setattr(RestorationModel, "_losses", spy)
    foanet(*training("run", 1, "randomness.seed=5"))
    foanet("browse", "foanet_its", "-o", "s.png", "--cfg-options", *SMALL, "randomness.seed=5")
    sheet = read_picture(Path("s.png")).pixels
    for top, image in zip((0, 28), seen[-1], strict=True):
        expected = (image * 255).round().to(torch.uint8).permute(1, 2, 0)
        np.testing.assert_array_equal(sheet[top : top + 24, :24], expected)
