import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import FOANET, checkpoint, run, same_weights
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from foanet_plugin.datasets.samples import TrainingSet
from foanet_plugin.weights import read_weights, write_weights

RESUME = ["--resume"]
EVERYTHING = [
    "train_dataloader.dataset.pairs=dict(type=Photographs, folder='RESIDE/ITS_v2/clear', degradation=dict(type=VariedHaze))",
    "custom_hooks=[dict(type=EMAHook, momentum=0.1)]",
    "optim_wrapper.accumulative_counts=2",
    "optim_wrapper.clip_grad=dict(max_norm=1.0)",
    "param_scheduler=dict(type=CosineAnnealingLR, eta_min=0.0)",
    "train_cfg.val_interval=2",
    "default_hooks.checkpoint=dict(interval=3, max_keep_ckpts=-1)",
]  # fmt: skip


@pytest.mark.parametrize("optimizer", ["Adam", "SOAP"])
def test_a_resumed_run_is_bit_identical_in_a_moved_folder_with_other_workers(
    foanet, training, optimizer
):
    options = [*EVERYTHING, f"optim_wrapper.optimizer.type={optimizer}"]
    foanet(*training("whole", 10, *options))
    Path("moved").mkdir()
    shutil.copy("whole/iter_3.pth", "moved")  # In the middle of an accumulation.
    foanet(*training("moved", 10, *options, "train_dataloader.num_workers=2", flags=RESUME))
    assert same_weights("whole/iter_10.pth", "moved/iter_10.pth")
    assert not same_weights("whole/iter_10.pth", "whole/iter_6.pth")


def test_an_unset_seed_is_restored(foanet, training):
    options = ["randomness.seed=None", EVERYTHING[-1]]
    foanet(*training("run", 6, *options))
    shutil.move("run/iter_6.pth", "first.pth")
    foanet(*training("run", 6, *options, flags=RESUME))
    assert same_weights("first.pth", "run/iter_6.pth")


def test_resuming_at_a_million_reads_no_earlier_sample(foanet, training, monkeypatch):
    foanet(*training("run", 1))
    state = checkpoint("run/iter_1.pth")
    state["meta"]["iter"] = state["run"]["position"] = 10**6
    torch.save(state, "run/iter_1000000.pth")
    read, original = [], TrainingSet.__getitem__
    monkeypatch.setattr(
        TrainingSet, "__getitem__", lambda s, at: read.append(at.entropy[-1]) or original(s, at)
    )
    foanet(*training("run", 10**6 + 2, flags=RESUME))
    assert read == [10**6, 10**6 + 1]


def test_a_changed_rate_and_schedule_are_applied_and_logged(foanet, training):
    schedule = "param_scheduler=dict(type=LinearLR, start_factor=1.0, end_factor=0.0)"
    foanet(*training("run", 3, schedule))
    options = schedule, "optim_wrapper.optimizer.lr=0.01", "default_hooks.logger.interval=1"
    text = foanet(*training("run", 11, *options, flags=RESUME)).text
    assert "optimizer.lr was 0.001 and is now 0.01" in text and "max_iters was 3" in text
    assert "Step 6/11  lr 5.00e-03" in text


@pytest.mark.parametrize("change", ["model.network.stages=3", "randomness.seed=1", EVERYTHING[1]])
def test_a_change_that_cannot_be_applied_is_refused(foanet, training, change):
    foanet(*training("run", 1))
    assert "Cannot resume" in foanet(*training("run", 2, change, flags=RESUME), fails=True).text


def test_resume_starts_afresh_only_with_nothing_to_resume(foanet, training):
    assert "nothing to resume" in foanet(*training("run", 2, flags=RESUME)).text
    text = foanet(*training("run", 3, "load_from=run/best.safetensors", flags=RESUME)).text
    assert "Resuming from run/iter_2.pth" in text
    os.truncate("run/iter_3.pth", 1000)
    text = foanet(*training("run", 4, flags=RESUME)).text
    assert "iter_3.pth is damaged" in text and "Resuming from run/iter_2.pth" in text
    for path in Path("run").glob("*.pth"):
        os.truncate(path, 1000)
    assert (
        "No checkpoint in run is whole"
        in foanet(*training("run", 5, flags=RESUME), fails=True).text
    )


def test_a_new_run_leaves_anothers_checkpoints_alone(foanet, training):
    foanet(*training("run", 1))
    before = Path("run/iter_1.pth").read_bytes()
    assert "--resume" in foanet(*training("run", 1, "randomness.seed=3"), fails=True).text
    assert Path("run/iter_1.pth").read_bytes() == before


def test_a_run_leaves_a_record_curves_pictures_and_its_best_weights(foanet, training):
    options = "train_cfg.val_interval=10", "default_hooks.checkpoint.interval=10"
    text = foanet(*training("run", 40, *options, "default_hooks.logger.interval=10")).text
    assert "samples/s" in text and "eta" in text
    (folder,) = Path("run").glob("2*")
    record = json.loads((folder / "run.json").read_text())
    assert (record["seed"], record["effective_batch"], record["training_pairs"]) == (0, 1, 6)
    assert record["versions"]["torch"] == torch.__version__ and record["data_fingerprint"]
    events = EventAccumulator(str(folder / "vis_data")).Reload()
    scores = [event.value for event in events.Scalars("val/PSNR")]
    assert len(scores) == 4 and max(scores) > events.Scalars("val/input_PSNR")[0].value + 3
    assert events.Images("input_stages_clean")[0].width == 48 * 4
    assert f"{max(scores):.3f}"[:-1] in foanet("models", "run/best.safetensors").text
    sizes = [path.stat().st_size for path in Path("run").glob("*.pth")]
    assert len(sizes) == 3 and max(sizes) - min(sizes) < 200
    foanet("train", folder / "config.py", "--work-dir", "again")
    assert same_weights("run/iter_40.pth", "again/iter_40.pth")


@pytest.mark.parametrize("how", ["flag", "option"])
def test_a_named_checkpoint_continues_in_another_folder(foanet, training, how):
    foanet(*training("whole", 5, EVERYTHING[-1]))
    given = dict(
        flag=(["--resume", "whole/iter_3.pth"], []), option=([], ["resume=whole/iter_3.pth"])
    )
    flags, options = given[how]
    assert "Step 5/5" in foanet(*training("other", 5, *options, flags=flags)).text
    assert same_weights("whole/iter_5.pth", "other/iter_5.pth")
    assert not Path("other/iter_3.pth").exists() and Path("whole/iter_3.pth").exists()


def test_what_cannot_be_resumed_names_what_can(foanet, training):
    foanet(*training("run", 5, EVERYTHING[-1]))
    for folder, source in [
        ("new", "run/best.safetensors"),
        ("new", "run/iter_4.pth"),
        ("run", "run/iter_3.pth"),
    ]:
        text = foanet(*training(folder, 6, flags=["--resume", source]), fails=True).text
        assert "run/iter_5.pth" in text
    assert not list(Path("new").glob("*.pth"))
    _, config, *rest = training("run", 6)
    assert "Resuming from run/iter_5.pth" in foanet("train", "--resume", config, *rest).text


def test_resuming_runs_no_text_from_the_checkpoint(foanet, training):
    foanet(*training("run", 1))
    state = checkpoint("run/iter_1.pth")
    state["meta"]["config"] = "open('sprung', 'w').close()"
    torch.save(state, "run/iter_1.pth")
    foanet(*training("run", 2, flags=RESUME))
    assert not Path("sprung").exists()


def test_a_work_folder_whose_name_is_not_utf_8(training):
    folder = os.fsdecode(b"caf\xe9")
    for steps in (1, 2):
        text = run(*FOANET, *training(folder, steps, flags=RESUME)).stderr
        assert "Traceback" not in text and f"Validation at step {steps}" in text
    run(*FOANET, "test", "foanet_its", f"{folder}/iter_2.pth", "--work-dir", folder)
    assert json.loads(Path(folder, "metrics.json").read_text())["count"] == 5
    assert list(Path(folder).glob("*/vis_data/events.*"))


@pytest.mark.parametrize(
    ("change", "is_replaced"),
    [
        ("log_level=INFO", False),
        ("val_dataloader.dataset.pairs.degradation.beta=[2,2]", True),
        ("val_evaluator.0.crop_border=2", True),
    ],
)
def test_best_weights_are_held_only_to_a_score_on_the_same_validation(
    foanet, training, change, is_replaced
):
    haze = "dict(type=ITSHaze, beta=[1, 1])"
    pairs = f"dict(type=Photographs, folder='RESIDE/SOTS/indoor/gt', degradation={haze})"
    options = f"val_dataloader.dataset.pairs={pairs}", "train_cfg.val_interval=1"
    foanet(*training("run", 1, *options))
    best = read_weights("run/best.safetensors")
    write_weights(Path("run/best.safetensors"), replace(best, card=best.card | dict(val_psnr=99)))
    foanet(*training("run", 2, *options, change, flags=["--resume"]))
    assert (read_weights("run/best.safetensors").card["val_psnr"] < 99) == is_replaced
