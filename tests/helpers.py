import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch

from foanet_plugin.benchmark.timing import scene
from foanet_plugin.media.images import Picture, write_picture

ROOT = Path(__file__).parents[1]
FOANET = [sys.executable, "-m", "foanet_plugin"]
SMALL = [
    "model.network.channels=16",
    "model.network.stages=2",
    "model.network.backbone.blocks=1",
    "train_dataloader.dataset.crop=24",
    "train_dataloader.num_workers=0",
]


def photo(seed=0, width=48, height=36):
    return ((scene(width, height, seed) / 255) ** 2 * 255).astype(np.uint8)


def hazed(clean, transmission=0.5):
    return (clean * transmission + 230 * (1 - transmission)).astype(np.uint8)


def save(path, pixels):
    write_picture(Path(path), Picture(np.atleast_3d(pixels)))
    return path


def write_pairs(root, degraded, clean, ids, **size):
    """Pairs whose paths are the two patterns filled in with each id."""
    for seed, number in enumerate(ids):
        image = photo(number if isinstance(number, int) else seed, **size)
        save(root / clean.format(number), image)
        save(root / degraded.format(number), hazed(image))


def run(*command, check=True, **environment):
    env = os.environ | dict(PYTHON=sys.executable) | {k: str(v) for k, v in environment.items()}
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=env, timeout=900
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def checkpoint(path):
    return torch.load(path, "cpu", weights_only=True)


def flat_weights(path):
    return torch.cat([tensor.flatten() for tensor in checkpoint(path)["state_dict"].values()])


def same_weights(first, second, tolerance=0.0):
    a, b = checkpoint(first)["state_dict"], checkpoint(second)["state_dict"]
    return a.keys() == b.keys() and all((a[k] - b[k]).abs().max() <= tolerance for k in a)
