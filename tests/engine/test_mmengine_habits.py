"""What an MMEngine user tries first, under the commands and under MMEngine's own Runner."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import torch
from helpers import ROOT, SMALL, checkpoint, run, same_weights, write_pairs
from mmengine.config import Config, DictAction
from mmengine.evaluator import BaseMetric
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmengine.visualization import BaseVisBackend

from foanet_plugin.errors import TrainingError
from foanet_plugin.registry import DATASETS, HOOKS, METRICS, VISBACKENDS
from foanet_plugin.weights import read_weights

EPOCHS = "train_cfg=dict(type=EpochBasedTrainLoop, max_epochs={})"
RESUME = ["--resume"]
OTHER = "dict(type=TwoFolders, degraded='other/in', clean='other/out')"
SEEN = []


@pytest.fixture(autouse=True)
def _other_pairs(reside):
    write_pairs(Path("data/other"), "in/{}.png", "out/{}.png", [20, 21], width=40, height=30)
    SEEN.clear()


def recipe(folder, steps, **options):
    cfg = Config.fromfile(ROOT / "configs/foanet_its.py", format_python_code=False)
    small = {k: DictAction._parse_iterable(v) for k, v in (o.split("=") for o in SMALL)}
    cfg.merge_from_dict(small | {"work_dir": folder, "train_cfg.max_iters": steps} | options)
    cfg.experiment_name = f"{Path.cwd().name}_{len(list(Path().rglob('vis_data')))}_{folder}"
    return cfg


def loaded(path):
    return json.loads(Path(path).read_text())


def test_the_stock_runner_in_a_bare_process_gives_the_commands_weights_and_scores(foanet, training):
    shutil.move("data", "elsewhere")
    Path("stock.py").write_text(f"""
import json
from mmengine.config import Config, DictAction
from mmengine.runner import Runner

cfg = Config.fromfile({str(ROOT / "configs/foanet_its.py")!r})
cfg.merge_from_dict({{k: int(v) for k, v in (option.split("=") for option in {SMALL})}})
cfg.train_cfg.max_iters, cfg.data_root = 8, "elsewhere"
runner = Runner.from_cfg(cfg)
runner.train()
cfg.load_from = cfg.work_dir + "/iter_8.pth"
json.dump([runner.val(), Runner.from_cfg(cfg).test()], open("stock.json", "w"))
""")
    assert "Failed to" not in run(sys.executable, "stock.py").stdout
    foanet(*training("ours", 8, "data_root=elsewhere"))
    foanet("test", "foanet_its", "ours/iter_8.pth", "--out", "m.json", "--data-root", "elsewhere")
    validated, tested = loaded("stock.json")
    assert same_weights("work_dirs/unnamed/iter_8.pth", "ours/iter_8.pth")
    assert validated["PSNR"] == read_weights("ours/best.safetensors").card["val_psnr"]
    assert [tested["PSNR"], tested["SSIM"]] == [loaded("m.json")[key] for key in ("psnr", "ssim")]


def test_the_stock_runner_resumes_exactly_and_spares_an_earlier_run(foanet, training):
    options = {"optim_wrapper.accumulative_counts": 2, "default_hooks.checkpoint.interval": 3}
    Runner.from_cfg(recipe("whole", 6, **options)).train()
    Path("run").mkdir()
    copied = shutil.copy("whole/iter_3.pth", "run")
    with pytest.raises(TrainingError, match="another run's checkpoints"):
        Runner.from_cfg(recipe("run", 6, resume=True, **options)).train()  # It finds none.
    Path("run/last_checkpoint").write_text(copied)
    Runner.from_cfg(recipe("run", 6, resume=True, **options)).train()
    assert same_weights("whole/iter_6.pth", "run/iter_6.pth")
    assert Path("run/last_checkpoint").read_text() == str(Path("run/iter_6.pth").absolute())


def test_every_part_can_be_swapped_for_mmengines_own(foanet, training):
    stock = {
        "train_cfg.type": "IterBasedTrainLoop",
        "val_cfg.type": "ValLoop",
        "test_cfg.type": "TestLoop",
        "optim_wrapper.type": "OptimWrapper",
        "default_hooks.runtime_info.type": "RuntimeInfoHook",
        "default_hooks.logger.type": "LoggerHook",
        "default_hooks.checkpoint.type": "CheckpointHook",
    }
    options = [f"{key}={value}" for key, value in stock.items()]
    foanet(*training("ours", 5))
    text = foanet(*training("swapped", 5, *options, "default_hooks.logger.interval=5")).text
    assert "Iter(train) [5/5]" in text and "Iter(val) [1/1]" in text
    Runner.from_cfg(recipe("stock", 5, **stock)).train()
    assert all(same_weights("ours/iter_5.pth", f"{x}/iter_5.pth") for x in ("swapped", "stock"))
    scores = Runner.from_cfg(recipe("val", 5, load_from="stock/iter_5.pth", **stock)).val()
    assert scores["PSNR"] == read_weights("ours/best.safetensors").card["val_psnr"]
    foanet("test", "foanet_its", "stock/iter_5.pth", "--out", "a.json", "--cfg-options", *options)
    foanet("test", "foanet_its", "ours/iter_5.pth", "--out", "b.json")
    assert loaded("a.json")["images"] == loaded("b.json")["images"]


def test_mmengines_runtime_hook_keeps_a_twice_resumed_run_exact(foanet, training):
    foanet(*training("whole", 6))
    for steps in (2, 4, 6):
        option = "default_hooks.runtime_info.type=RuntimeInfoHook"
        foanet(*training("run", steps, option, flags=RESUME))
    assert same_weights("whole/iter_6.pth", "run/iter_6.pth")


@pytest.mark.parametrize("sampler", ["DefaultSampler", "InfiniteSampler"])
def test_mmengines_samplers_resume_exactly_too(foanet, training, sampler):
    options = f"train_dataloader.sampler.type={sampler}", "default_hooks.checkpoint.interval=7"
    foanet(*training("whole", 14, *options))
    foanet(*training("run", 14, *options, flags=["--resume", "whole/iter_7.pth"]))
    assert same_weights("whole/iter_14.pth", "run/iter_14.pth")


@pytest.mark.parametrize("hook", ["SafeCheckpointHook", "CheckpointHook"])
def test_an_epoch_loop_with_an_epoch_scheduler_resumes(foanet, training, hook):
    options = [
        f"default_hooks.checkpoint=dict(type={hook}, interval=1, by_epoch=True)",
        "param_scheduler=dict(type=MultiStepLR, milestones=[1, 2], gamma=0.5)",
        "default_hooks.logger.interval=6",
    ]
    text = foanet(*training("whole", 1, EPOCHS.format(3), *options)).text
    assert re.findall(r"/18  lr (\S+)", text) == ["1.00e-03", "5.00e-04", "2.50e-04"]
    assert text.count("Validation at") == 3
    foanet(*training("run", 1, EPOCHS.format(2), *options))
    foanet(*training("run", 1, EPOCHS.format(3), *options, flags=RESUME))
    assert same_weights("whole/epoch_3.pth", "run/epoch_3.pth")


def test_schedulers_in_epochs_or_on_a_plateau_move_in_the_iteration_loop(foanet, training):
    every = "default_hooks.logger.interval=6", "train_cfg.val_interval=3"
    converted = "param_scheduler=dict(type=StepLR, step_size=1, convert_to_iter_based=True)"
    assert "12/12  lr 1.00e-04" in foanet(*training("a", 12, converted, *every)).text
    plateau = "param_scheduler=dict(type=ReduceOnPlateauLR, monitor=input_PSNR, patience=0)"
    assert "12/12  lr 1.00e-05" in foanet(*training("b", 12, plateau, *every)).text


@METRICS.register_module(force=True)
class MeanError(BaseMetric):
    default_prefix = "own"

    def process(self, data_batch, data_samples):
        for sample in data_samples:
            error = (sample["restored"] - sample["clean"]).abs().mean()
            as_in_mmagic = (sample["output"]["pred_img"] - sample["gt_img"]).abs().mean() / 255
            torch.testing.assert_close(as_in_mmagic, error)
            self.results.append(float(error))

    def compute_metrics(self, results):
        SEEN.append(sum(results) / len(results))
        return dict(error=SEEN[-1])


@pytest.mark.parametrize("hook", ["SafeCheckpointHook", "CheckpointHook"])
def test_save_best_on_ones_own_metric_and_ones_own_validation_set(foanet, training, hook):
    metrics = "[dict(type=PSNR), dict(type=MeanError)]"
    options = [
        f"val_dataloader.dataset.pairs={OTHER}",
        f"val_evaluator={metrics}",
        "train_dataloader.dataset.hold_out=0",
        "train_cfg.val_interval=2",
        f"default_hooks.checkpoint.type={hook}",
        "default_hooks.checkpoint.save_best=own/error",
        "default_hooks.checkpoint.rule=greater",  # The worst, which is not the last.
    ]
    text = foanet(*training("run", 8, *options)).text
    assert "Training on 7 pairs and validating on 2" in text
    (best,), worst = Path("run").glob("best*"), max(SEEN)
    assert len(SEEN) == 4 and worst > SEEN[-1]
    options = f"test_dataloader.dataset.pairs={OTHER}", f"test_evaluator={metrics}"
    foanet("test", "foanet_its", best, "--out", "m.json", "--cfg-options", *options)
    assert loaded("m.json")["own/error"] == worst


def test_a_checkpoint_of_mmengines_hook_resumes_exactly(foanet, training):
    options = [
        "default_hooks.checkpoint.type=CheckpointHook",
        "default_hooks.checkpoint.interval=3",
        "default_hooks.checkpoint.save_best=['SSIM', 'CIEDE2000']",
        "val_evaluator=[dict(type=SSIM), dict(type=CIEDE2000)]",
        "optim_wrapper.accumulative_counts=2",
        "custom_hooks=[dict(type=EMAHook, momentum=0.1)]",
    ]
    foanet(*training("whole", 6, *options))
    foanet(*training("run", 6, *options, flags=["--resume", "whole/iter_3.pth"]))
    assert same_weights("whole/iter_6.pth", "run/iter_6.pth")
    best = read_weights("run/best_CIEDE2000_iter_6.pth")
    assert best.card["steps"] == 6 and best.build().stages == 2


@pytest.mark.parametrize("named_by", ["dataset", "prefix"])
def test_several_sets_are_scored_apart(foanet, named_by):
    ways = dict(
        dataset="for loader, name in zip(loaders, names):\n    loader['dataset']['name'] = name\n",
        prefix="test_evaluator = [[dict(m, prefix=n) for m in _base_.test_evaluator] for n in names]\n",
    )
    Path("two.py").write_text(f"""
_base_ = [{str(ROOT / "configs/foanet_its.py")!r}]
other = dict(type="ScoringSet", pairs=dict(type="TwoFolders", degraded="other/in", clean="other/out"))
names, loaders = ["sots", "other"], [_base_.test_dataloader, dict(_base_.test_dataloader, dataset=other)]
{ways[named_by]}test_dataloader = loaders
""")
    foanet("test", "two.py", "indoor", "--out", "m.json", "--save-dir", "out", "--ciede2000")
    foanet("score", "out/other", "data/other/out", "--out", "other.json")
    foanet("test", "foanet_its", "indoor", "--out", "sots.json")
    sets = loaded("m.json")["sets"]
    cfg = Config.fromfile("two.py", format_python_code=False)
    cfg.model = dict(type="RestorationModel", weights="indoor")
    scores = Runner.from_cfg(cfg).test()
    for name, count in (("sots", 5), ("other", 2)):
        assert sets[name] == loaded(f"m_{name}.json") and sets[name]["count"] == count
        assert sets[name]["psnr"] == loaded(f"{name}.json")["psnr"] == scores[f"{name}/PSNR"]
        assert sets[name]["ciede2000"] < sets[name]["input_ciede2000"]


@HOOKS.register_module(force=True)
class Watcher(Hook):
    def __init__(self):
        for stage in set(Hook.stages) - {"after_train_iter"}:
            setattr(self, stage, lambda runner, stage=stage, **_: SEEN.append(stage))

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        SEEN.append("after_train_iter")
        assert type(runner) is Runner and runner.cfg.train_cfg.max_iters == runner.max_iters
        assert runner.message_hub.get_scalar("train/loss").current() == outputs["loss"]
        runner.message_hub.update_scalar("train/mine", 7)
        runner.logger.info(f"Watched {runner.message_hub.get_info('iter')}")


@VISBACKENDS.register_module(force=True)
class Notebook(BaseVisBackend):
    experiment = None

    def _init_env(self):
        pass

    def add_scalars(self, scalar_dict, step=0, file_path=None):
        SEEN.extend(scalar_dict)

    def add_image(self, name, image, step=0, **_):
        SEEN.append(name)


def test_hooks_the_message_hub_the_logger_and_vis_backends(foanet, training):
    options = "custom_hooks=[dict(type=Watcher)]", "visualizer.vis_backends=[dict(type=Notebook)]"
    text = foanet(*training("run", 2, *options)).text
    assert "Watched 1" in text and "mine 7.0000" in text
    logs = list(Path("run").glob("*/*.log"))
    assert len(logs) == 2 and all("Watched 1" in log.read_text() for log in logs)
    foanet(*training("run", 3, *options, flags=RESUME))
    foanet("test", "foanet_its", "run/iter_3.pth", "--cfg-options", *options)
    assert {*Hook.stages, "train/loss", "train/mine", "val/SSIM", "input_stages_clean"} <= {*SEEN}


def test_early_stopping_saves_where_it_stops(foanet, training):
    stopper = (
        "custom_hooks=[dict(type=EarlyStoppingHook, monitor=input_PSNR, rule=greater, patience=1)]"
    )
    foanet(*training("run", 100, stopper, "train_cfg.val_interval=2"))
    assert [path.name for path in Path("run").glob("*.pth")] == ["iter_4.pth"]


def test_auto_scale_lr_follows_the_batch_across_a_resume(foanet, training):
    for steps, batch in ((1, 2), (2, 3)):
        words = training("run", steps, f"train_dataloader.batch_size={batch}", flags=RESUME)
        assert f"lr {batch}.00e-03" in foanet(*words, "--auto-scale-lr").text
    assert checkpoint("run/iter_2.pth")["run"]["position"] == 5


@DATASETS.register_module(force=True)
class Noise(torch.utils.data.Dataset):
    def __len__(self):
        return 3

    def __getitem__(self, index):
        clean = torch.full((3, 16, 16), 60 * index, dtype=torch.uint8)
        return dict(degraded=clean + torch.randint(20, clean.shape, dtype=torch.uint8), clean=clean)


def test_a_plain_pytorch_data_set_trains_and_validates(foanet, training):
    options = [f"{stage}_dataloader.dataset=dict(type=Noise)" for stage in ("train", "val")]
    text = foanet(*training("run", 2, *options)).text
    assert "Training on 3 pairs and validating on 3" in text and "input_PSNR 27." in text
    assert float(re.search(r" loss (\S+)", text)[1]) < 1
