"""Files that release 0.1.0 wrote still open whole. Never write these files again."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
from helpers import SMALL, same_weights
from mmengine.config import Config
from mmengine.runner import Runner
from torch.nn.utils import parameters_to_vector

from foanet_plugin import Restorer
from foanet_plugin.datasets.storage.pack import Pack
from foanet_plugin.media.images import read_picture
from foanet_plugin.weights import read_weights

STORED = Path(__file__).parent / "format1"
SETTINGS = [
    *SMALL,
    "model.network.channels=2",
    "model.network.block.hidden=2",
    "train_dataloader.dataset.crop=16",
    "optim_wrapper.optimizer=dict(type=SOAP)",
    "train_cfg.max_iters=4",
]


def pixels(name):
    return read_picture(STORED / name).pixels


def test_a_weight_file_gives_the_same_picture():
    restored = Restorer(STORED / "run/best.safetensors")(pixels("RESIDE/ITS_v2/hazy/1_1.png"))
    assert np.abs(restored.astype(int) - pixels("restored.png")).max() <= 1


def test_a_checkpoint_resumes_to_the_same_weights(foanet):
    Path("run").mkdir()
    shutil.copy(STORED / "run/iter_2.pth", "run")
    words = "--data-root", STORED, "--work-dir", "run", "--resume", "--cfg-options", *SETTINGS
    text = foanet("train", "foanet_its", *words).text
    changed = re.findall(r"changed setting: (\S+)", text)  # The recipe now knows more layouts.
    assert "Resuming from" in text and all(".dataset.pairs." in key for key in changed)
    paths = "run/best.safetensors", STORED / "run/best.safetensors", STORED / "run/iter_2.pth"
    ours, end, start = (parameters_to_vector(read_weights(p).build().parameters()) for p in paths)
    assert ours.dist(end) < 0.3 * start.dist(end)  # SOAP's first steps magnify rounding.


def test_mmengines_own_runner_resumes_a_checkpoint_too(foanet):
    words = "--data-root", STORED, "--work-dir", "ours", "--cfg-options", *SETTINGS
    foanet("train", "foanet_its", "--resume", STORED / "run/iter_2.pth", *words)
    cfg = Config.fromfile(next(Path("ours").glob("*/config.py")), format_python_code=False)
    cfg.update(work_dir="stock", resume=str(STORED / "run/iter_2.pth"))
    Runner.from_cfg(cfg).train()
    assert json.loads(next(Path("stock").glob("*/run.json")).read_text())["started_at_step"] == 2
    assert same_weights("ours/iter_4.pth", "stock/iter_4.pth")


def test_best_weights_still_hold_the_score_to_beat(foanet):
    shutil.copytree(STORED / "run", "run")
    options = *SETTINGS, "train_cfg.max_iters=3", "optim_wrapper.optimizer.lr=0"
    words = "--data-root", STORED, "--work-dir", "run", "--resume", "--cfg-options", *options
    assert "Validation at step 3" in foanet("train", "foanet_its", *words).text
    assert (
        Path("run/best.safetensors").read_bytes() == (STORED / "run/best.safetensors").read_bytes()
    )


def test_a_pack_holds_the_same_images():
    pack = Pack(STORED / "pack.lmdb")
    packed = {pack.read(index, (0, 0, *pack.size(index))).tobytes() for index in range(6)}
    assert packed == {pixels(path).tobytes() for path in STORED.glob("RESIDE/*/*/*.png")}
