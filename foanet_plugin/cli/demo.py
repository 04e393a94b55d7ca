"""``foanet demo``: from nothing to a trained, scored and pictured model."""

import argparse
import shlex
import shutil
from pathlib import Path
from typing import Any

from foanet_plugin.cli import arguments as shared
from foanet_plugin.errors import require

_PHOTOGRAPHS = dict(
    train=["astronaut.png", "chelsea.png", "ihc.png", "retina.jpg", "rocket.jpg", "camera.png"],
    test=["coffee.png", "motorcycle_left.png"],
)


def add_commands(commands: Any) -> None:
    """Add this module's command."""
    parser = shared.add_command(commands, "demo", demo)
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/demo"), metavar="D")
    parser.add_argument("--steps", type=int, help="default: about three minutes on two cores")


def demo(arguments: argparse.Namespace) -> None:
    """Train a small FOANet on scikit-image's sample photographs, and test it on others."""
    samples = Path(require("skimage", "demo").__path__[0]) / "data"
    home, data = arguments.work_dir, arguments.work_dir / "data"
    for split, names in _PHOTOGRAPHS.items():
        (data / split).mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.copy2(samples / name, data / split)
    config = ["foanet_demo", "--data-root", data, "--cfg-options", f"pack_dir={home / 'packs'}"]
    steps = [f"train_cfg.max_iters={arguments.steps}"] if arguments.steps else []
    _run("pack", *config)
    _run("train", *config, *steps, "--work-dir", home, "--resume")
    _run("test", "foanet_demo", home / "best.safetensors", "--data-root", data,
         "--work-dir", home, "--report", home / "report.html")  # fmt: skip
    _picture(home, data)


def _run(*words: str | Path) -> None:
    from foanet_plugin.cli import build_parser

    command = [str(word) for word in words]
    print(f"\n$ foanet {shlex.join(command)}", flush=True)
    arguments = build_parser().parse_args(command)
    arguments.run(arguments)


def _picture(home: Path, data: Path) -> None:
    import numpy as np

    from foanet_plugin.config import load_config
    from foanet_plugin.datasets.pairs import list_pairs
    from foanet_plugin.inference import Restorer
    from foanet_plugin.media.images import Picture, write_picture

    pairs = load_config("foanet_demo")["test_dataloader"]["dataset"]["pairs"]
    sample = list_pairs(pairs, data, "test")[0].read()
    restored = Restorer(home / "best.safetensors")(sample["degraded"])
    strip = np.hstack([sample["degraded"], restored, sample["clean"]])
    write_picture(home / "before_after.png", Picture(strip))
    print(f"Wrote {home / 'before_after.png'}: hazy, restored and clean")
