import errno
import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
import torch
from helpers import FOANET, checkpoint, flat_weights, same_weights
from mmengine.hooks import Hook
from mmengine.logging import MessageHub
from torch import nn

from foanet_plugin.engine import work_dir
from foanet_plugin.engine.hooks import info
from foanet_plugin.registry import HOOKS, MODELS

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


@pytest.mark.parametrize(
    ("words", "dtype"),
    [
        ([], torch.float32),
        (["--amp"], torch.bfloat16),
        (["--cfg-options", "optim_wrapper.type=AmpOptimWrapper"], torch.bfloat16),
        (["--amp", "--cfg-options", "optim_wrapper.type=OptimWrapper"], torch.bfloat16),
    ],
)
def test_amp_computes_in_bfloat16_and_makes_nearly_the_same_update(foanet, training, words, dtype):
    seen, sgd = [], "optim_wrapper.optimizer=dict(type=SGD, lr={})"

    def note(module, inputs, output):
        if isinstance(module, nn.Conv2d) and module.training:
            seen.append(output.dtype)

    with nn.modules.module.register_module_forward_hook(note):
        foanet(*training("run", 2, sgd.format(0.05), flags=words))
    foanet(*training("full", 2, sgd.format(0.05)))
    foanet(*training("start", 2, sgd.format(0)))
    ours, full, start = (flat_weights(f"{name}/iter_2.pth") for name in ("run", "full", "start"))
    assert seen[-1] == dtype and ours.dist(full) < 0.1 * full.dist(start)


def test_no_history_grows_during_a_run(foanet, training, monkeypatch):
    monkeypatch.setattr(info, "HISTORY", 4)
    foanet(*training("run", 12, "optim_wrapper.clip_grad=dict(max_norm=1.0)"))
    scalars = MessageHub.get_current_instance().log_scalars
    lengths = {name: len(history.data[0]) for name, history in scalars.items()}
    assert lengths["train/loss"] == lengths["train/grad_norm"] == max(lengths.values()) == 4


def test_logs_stay_valid_json_through_a_bad_step(foanet, training):
    spoiler = "model.losses.bad=dict(type=Spoiler, first=2, last=2, what=loss)"
    options = "default_hooks.logger.interval=1", "optim_wrapper.clip_grad=dict(max_norm=1e999)"
    foanet(*training("run", 3, spoiler, *options))
    lines = next(Path("run").glob("*/vis_data/scalars.json")).read_text().splitlines()
    for text in (*lines, next(Path("run").glob("*/run.json")).read_text()):
        json.loads(text, parse_constant=pytest.fail)
    assert len(lines) == 4


@HOOKS.register_module(force=True)
class SignalInValidation(Hook):
    def before_val_epoch(self, runner):
        if runner.iter == 2 and not runner._resume:
            signal.raise_signal(signal.SIGTERM)


def test_a_signal_during_validation_saves_the_trained_weights_and_validates_later(foanet, training):
    options = ["train_cfg.val_interval=2", "custom_hooks=[dict(type=EMAHook, momentum=0.5)]"]
    foanet(*training("whole", 4, *options))
    options[1] = options[1].replace("]", ", dict(type=SignalInValidation)]")
    stopped = foanet(*training("run", 4, *options), fails=True)
    assert stopped.code == 143 and "Validation at" not in stopped.text
    assert "Validation at step 2" in foanet(*training("run", 4, *options, flags=["--resume"])).text
    assert same_weights("whole/iter_4.pth", "run/iter_4.pth")
