import errno
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
import torch
from helpers import FOANET, checkpoint, same_weights
from mmengine.logging import MessageHub
from torch import nn

from foanet_plugin.engine import SOAP, work_dir
from foanet_plugin.registry import MODELS

EVERY_STEP = "default_hooks.checkpoint=dict(interval=1, max_keep_ckpts=1)"


def steps_saved(folder="run"):
    return sorted(int(path.stem[5:]) for path in Path(folder).glob("iter_*.pth"))


def start(words, beyond=0):
    """Start a command, and wait until it has saved a later step than `beyond`."""
    process = subprocess.Popen(
        [*FOANET, *words], stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    deadline = time.monotonic() + 300
    while max(steps_saved(), default=0) <= beyond:
        assert process.poll() is None and time.monotonic() < deadline, process.stderr.read()
        time.sleep(0.02)
    return process


def test_kill_9_at_random_times_loses_nothing(foanet, training):
    rng, newest = random.Random(0), 0
    for _ in range(int(os.environ.get("FOANET_TEST_KILLS", 3))):
        process = start(training("run", 10**6, EVERY_STEP, flags=["--resume"]), beyond=newest)
        time.sleep(rng.uniform(0, 0.15))
        process.kill()
        process.communicate()
        newest = steps_saved()[-1]
        assert checkpoint(f"run/iter_{newest}.pth")["meta"]["iter"] == newest
    foanet(*training("run", newest + 1, flags=["--resume"]))
    foanet(*training("whole", newest + 1))
    assert same_weights(*(f"{name}/iter_{newest + 1}.pth" for name in ("run", "whole")))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_the_whole_group_saves_and_exits(foanet, training, number, monkeypatch):
    options = "default_hooks.checkpoint.interval=20", "train_dataloader.num_workers=1"
    process = start(training("run", 10**6, *options))
    monkeypatch.setattr(work_dir, "_ORPHAN_SECONDS", 0)
    assert (
        "Another run is using" in foanet(*training("run", 1, flags=["--resume"]), fails=True).text
    )
    os.killpg(process.pid, number)
    text = process.communicate(timeout=120)[1]
    assert process.returncode == 128 + number and "Traceback" not in text
    assert f"Stopped at step {steps_saved()[-1]}, and saved" in text


def test_a_full_disk_keeps_the_last_checkpoint(foanet, training, monkeypatch):
    foanet(*training("run", 2, EVERY_STEP))
    original = Path.write_bytes

    def fill(path, data):
        if len(data) < 100_000:
            return original(path, data)
        original(path, data[:1000])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill)
        text = foanet(*training("run", 4, EVERY_STEP, flags=["--resume"]), fails=True).text
    assert (
        "No space left" in text and steps_saved() == [2] and not list(Path("run").glob("*.partial"))
    )
    assert "Resuming from run/iter_2.pth" in foanet(*training("run", 4, flags=["--resume"])).text


@MODELS.register_module(force=True)
class Spoiler(nn.Module):
    def __init__(self, first, last, what):
        super().__init__()
        self.bad, self.what, self.calls = range(first, last + 1), what, 0

    def forward(self, restored, clean):
        self.calls += 1
        zero = restored.sum() * 0
        if self.calls not in self.bad:
            return zero
        return zero + torch.inf if self.what == "loss" else zero.sqrt()


@pytest.mark.parametrize("what", ["loss", "gradient"])
def test_a_bad_step_is_skipped(foanet, training, what):
    spoiler = f"model.losses.bad=dict(type=Spoiler, first=3, last=3, what={what})"
    assert (
        "Skipped step 3"
        in foanet(*training("run", 3, spoiler, "default_hooks.checkpoint.interval=2")).text
    )
    assert same_weights("run/iter_2.pth", "run/iter_3.pth")


def test_repeated_bad_steps_stop_the_run_with_a_good_checkpoint(foanet, training):
    spoiler = "model.losses.bad=dict(type=Spoiler, first=4, last=99, what=loss)"
    assert "10 steps in a row" in foanet(*training("run", 50, spoiler, EVERY_STEP), fails=True).text
    assert steps_saved() == [2, 3]


def test_amp_trains_in_bfloat16_on_the_cpu(foanet, training):
    foanet(*training("amp", 2, flags=["--amp"]))
    foanet(*training("full", 2))
    paths = "amp/iter_2.pth", "full/iter_2.pth"
    assert same_weights(*paths, tolerance=0.005) and not same_weights(*paths)


def test_no_history_grows_during_a_run(foanet, training):
    foanet(*training("run", 5, "optim_wrapper.clip_grad=dict(max_norm=1.0)"))
    assert not MessageHub.get_current_instance().log_scalars


def test_soap_beats_adam_on_a_badly_conditioned_problem():
    mixing = torch.linalg.qr(torch.randn(12, 12))[0] * torch.logspace(0, -2, 12)
    inputs, target, errors = torch.randn(200, 12) @ mixing.T, torch.randn(12, 4), []
    for kind in (SOAP, torch.optim.Adam):
        weight = torch.zeros(12, 4, requires_grad=True)
        optimizer = kind([weight], lr=0.03)
        for _ in range(300):
            optimizer.zero_grad()
            (inputs @ (weight - target)).square().mean().backward()
            optimizer.step()
        errors.append((weight - target).norm())
    assert errors[0] < errors[1] / 5
