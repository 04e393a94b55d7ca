import os
import shutil
import socket
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from helpers import SMALL, write_pairs

from foanet_plugin.cli import main

os.environ["OMP_NUM_THREADS"] = "1"  # For the commands that tests start; tests run side by side.
if "FOANET_TEST_CUDA" not in os.environ:  # Only the tests of `make test-gpu` are written for one.
    os.environ.update(CUDA_VISIBLE_DEVICES="", TRITON_INTERPRET="1")
with suppress(ImportError):  # MMagic's environment does without.
    from hypothesis import settings

    settings.register_profile(
        "quick", derandomize=True, max_examples=25, deadline=None, database=None
    )
    settings.load_profile("quick")


class Outcome(NamedTuple):
    code: int
    text: str


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    torch.set_num_threads(1)


@pytest.fixture
def foanet(capsys):
    """Runs the command in this process. Unless `fails`, it must succeed."""

    def call(*words, fails=False):
        code = 0
        try:
            main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
        text = "".join(capsys.readouterr())
        assert bool(code) == fails, text
        return Outcome(code, text)

    return call


@pytest.fixture
def reside():
    root = Path("data/RESIDE")
    write_pairs(root, "ITS_v2/hazy/{}_1_0.90179.png", "ITS_v2/clear/{}.png", range(1, 8))
    write_pairs(root, "SOTS/indoor/hazy/{}_1.png", "SOTS/indoor/gt/{}.png", range(1400, 1405))
    return root


@pytest.fixture
def training(reside):
    """The words of a small `foanet train` command."""

    def words(folder, steps, *options, flags=()):
        settings = [*SMALL, f"train_cfg.max_iters={steps}", *options]
        return ["train", "foanet_its", "--work-dir", folder, *flags, "--cfg-options", *settings]

    return words


@pytest.fixture
def real_data():
    if "FOANET_TEST_DATA" not in os.environ:
        pytest.skip("FOANET_TEST_DATA does not name the folder of real samples")
    return Path(os.environ["FOANET_TEST_DATA"])


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def program():
    def find(name):
        if not shutil.which(name) and "CI" not in os.environ:
            pytest.skip(f"{name} is not installed")
        return shutil.which(name)

    return find
