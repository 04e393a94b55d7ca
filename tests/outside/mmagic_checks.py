"""Both directions, with the real MMagic. Run by `make test-mmagic`, in its own environment."""

import json
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from helpers import ROOT, SMALL, photo, run, save, write_pairs

from foanet_plugin.media.images import read_picture

TOOLS = Path(find_spec("mmagic").origin).parent / ".mim/tools"
CONFIG = ROOT / "configs/mmagic/foanet_in_mmagic.py"
NETWORK = SMALL[:3]


def mmagic(tool, *words, options=()):
    command = sys.executable, TOOLS / tool, CONFIG, *words, "--cfg-options", *NETWORK, *options
    return run(*command).stdout


def test_mmagic_trains_foanet_and_weights_move_both_ways(foanet):
    for split, ids in dict(train=[1, 2, 3], val=[4], test=[5, 6]).items():
        write_pairs(
            Path("data/RESIDE-IN", split), "hazy/{}.png", "GT/{}.png", ids, width=210, height=204
        )
    text = mmagic(
        "train.py",
        "--work-dir",
        "theirs",
        options=["train_cfg.max_iters=4", "default_hooks.logger.interval=2"],
    )
    assert all(f"loss_{name}" in text for name in ("curriculum", "gradient", "contrast"))
    mmagic("train.py", "--work-dir", "theirs", "--resume", options=["train_cfg.max_iters=12"])
    foanet(
        "train",
        "foanet_reside_in",
        "--work-dir",
        "ours",
        "--cfg-options",
        *SMALL,
        "train_cfg.max_iters=30",
    )
    for weights in ("theirs/iter_12.pth", "ours/iter_30.pth"):
        found = re.search(r"PSNR: ([\d.]+)\s+SSIM: ([\d.]+)", mmagic("test.py", weights))
        foanet("test", "foanet_reside_in", weights, "--out", "m.json")
        ours = json.loads(Path("m.json").read_text())
        # MMagic does not round its results to 8 bits.
        assert float(found[1]) == pytest.approx(ours["psnr"], abs=0.01)
        assert float(found[2]) == pytest.approx(ours["ssim"], abs=0.002)
        assert ours["psnr"] > ours["input_psnr"] + 1


def test_foanet_trains_nafnet_and_restores_with_it(foanet, reside):
    options = (
        "train_cfg.max_iters=3",
        "train_dataloader.dataset.crop=32",
        "model.network.mid_channels=8",
    )
    assert "loss_charbonnier" in foanet("train", "nafnet_its", "--cfg-options", *options).text
    save("in.png", photo(0, 37, 21))
    run(
        sys.executable,
        "-m",
        "foanet_plugin",
        "restore",
        "in.png",
        "-o",
        "out.png",
        "--weights",
        "work_dirs/nafnet_its/best.safetensors",
    )
    assert read_picture(Path("out.png")).pixels.shape == (21, 37, 3)
