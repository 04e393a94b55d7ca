"""Both directions, with the real MMagic. Run by `make test-mmagic`, in its own environment."""

import json
import re
import sys
from pathlib import Path

import pytest
from helpers import FOANET, ROOT, SMALL, photo, run, save, write_pairs

from foanet_plugin.media.images import read_picture

LAUNCHER = sys.executable, ROOT / "tools/in_mmagic.py"
CONFIG = ROOT / "configs/mmagic/foanet_in_mmagic.py"
NETWORK = SMALL[:3]


def mmagic(tool, *words, options=()):
    command = *LAUNCHER, tool, CONFIG, *words, "--cfg-options", *NETWORK, *options
    return run(*command).stdout


def test_mmagic_trains_foanet_and_weights_move_both_ways(foanet):
    for split, ids in dict(train=[1, 2, 3], val=[4], test=[5, 6]).items():
        write_pairs(
            Path("data/RESIDE-IN", split), "hazy/{}.png", "GT/{}.png", ids, width=210, height=204
        )
    text = mmagic(
        "train",
        "--work-dir",
        "theirs",
        options=["train_cfg.max_iters=4", "default_hooks.logger.interval=2"],
    )
    assert all(f"loss_{name}" in text for name in ("curriculum", "gradient", "contrast"))
    mmagic("train", "--work-dir", "theirs", "--resume", options=["train_cfg.max_iters=12"])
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
        found = re.search(r"PSNR: ([\d.]+)\s+SSIM: ([\d.]+)", mmagic("test", weights))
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


THEIR_PARTS = """
_base_ = ["{{$FOANET_CONFIGS:configs}}/foanet_its.py"]

load = [dict(type="LoadImageFromFile", key="img"), dict(type="LoadImageFromFile", key="gt")]
crop = [dict(type="SetValues", dictionary=dict(scale=1)), dict(type="PairedRandomCrop", gt_patch_size=24)]
pack = [dict(type="PackInputs")]
pairs = dict(_delete_=True, type="mmagic.BasicImageDataset", data_root="data/own", data_prefix=dict(img="in", gt="out"))

train_dataloader = dict(batch_size=2, sampler=dict(type="InfiniteSampler"), dataset=dict(pairs, pipeline=load + crop + pack))
val_dataloader = dict(dataset=dict(pairs, pipeline=load + pack))
test_dataloader = dict(dataset=dict(pairs, pipeline=load + pack))
val_evaluator = test_evaluator = [
    dict(type="PSNR", channels="y"),
    dict(type="SSIM"),
    dict(type="mmagic.PSNR", convert_to="Y", prefix="theirs"),
    dict(type="mmagic.SSIM", prefix="theirs"),
    dict(type="mmagic.MAE"),
]
train_cfg = dict(max_iters=10)
default_hooks = dict(timer=dict(type="mmagic.IterTimerHook"), checkpoint=dict(save_best="MAE", rule="less"))
custom_hooks = [dict(type="mmagic.BasicVisualizationHook", interval=1)]
visualizer = dict(
    type="mmagic.ConcatImageVisualizer", fn_key="gt_path", img_keys=["input", "pred_img", "gt_img"], bgr2rgb=True
)
"""


def test_mmagics_data_sets_metrics_hooks_and_visualizer_work_by_prefix(foanet):
    write_pairs(Path("data/own"), "in/{}.png", "out/{}.png", [1, 2, 3])
    Path("parts.py").write_text(THEIR_PARTS)
    text = run(*FOANET, "train", "parts.py", "--work-dir", "run", "--cfg-options", *NETWORK).stderr
    assert "theirs/PSNR" in text
    shown = read_picture(next(Path("run").glob("*/vis_data/vis_image/1_*.png"))).pixels
    assert (shown[:, -48:] == photo(1)).all()

    weights = "run/best.safetensors"
    foanet("test", "parts.py", weights, "--out", "a.json", "--save-dir", "saved")
    own = "--degraded", "data/own/in", "--clean", "data/own/out"
    foanet("test", "foanet_custom", weights, *own, "--out", "b.json")
    theirs, ours = (json.loads(Path(name).read_text()) for name in ("a.json", "b.json"))
    assert theirs["theirs/psnr"] == pytest.approx(theirs["psnr"], abs=1e-3)
    assert theirs["theirs/ssim"] == pytest.approx(theirs["ssim"], abs=1e-4)
    assert (theirs["ssim"], theirs["data_fingerprint"]) == (ours["ssim"], ours["data_fingerprint"])
    assert theirs["psnr"] > theirs["input_psnr"] and Path("saved/3.png").exists()
    words = "test", "parts.py", weights, "--save-dir", "data/own/in"
    assert "is an input" in foanet(*words, fails=True).text
