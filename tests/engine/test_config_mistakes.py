from pathlib import Path

import pytest

from foanet_plugin.config import apply_options, load_config

BASE = '_base_ = ["{{$FOANET_CONFIGS:configs}}/foanet_its.py"]\n'


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("load_form=x", "Did you mean 'load_from'"),
        ("lr=0.1", "optim_wrapper.optimizer.lr"),
        ("model.netwrok.stages=2", "Did you mean 'network'"),
        ("model.network.stagse=2", "Did you mean 'stages'"),
        ("model.losses.contrsat=None", "Did you mean 'contrast'"),
        ("train_cfg.max_iter=2", "Did you mean 'max_iters'"),
        ("train_cfg.max_iters=1e3", "whole number"),
        ("train_dataloader.batchsize=2", "Did you mean 'batch_size'"),
        ("default_hooks.checkpoint.intervall=2", "Did you mean 'interval'"),
        ("optim_wrapper.optimizer.weight_deacy=0", "Did you mean 'weight_decay'"),
        ("optim_wrapper.optimizer.lr=-1", "Invalid learning rate"),
        ("optim_wrapper.clip_grad=dict(maxnorm=1)", "Did you mean 'max_norm'"),
        ("test_dataloader.dataset.pairs.fodler=x", "Did you mean 'folder'"),
        ("test_evaluator.1.variant=gausian", "Did you mean 'gaussian'"),
        ("param_scheduler=dict(type=StepLR, step_size=1, by_epoch=True)", "never move"),
        ("custom_hooks=[dict(type=EMAHook, momentom=0.1)]", "Did you mean 'momentum'"),
        ("load_from=nowhere.pth", "no weight file"),
        ("stages", "key=value"),
        ("train_dataloader.dataset.corp=8", "Did you mean 'crop'"),
        ("train_dataloader.dataset=dict(type=TwoFolders)", "train_dataloader.dataset.pairs"),
        ("val_dataloader.sampler.shufle=False", "Did you mean 'shuffle'"),
        ("val_evaluator=[dict(type=PSRN)]", "Did you mean 'PSNR'"),
        ("train_cfg.max_epochs=2", "EpochBasedTrainLoop"),
        ("default_hooks.checkpoint=dict(type=CheckpointHook, save_bets=PSNR)", "'save_best'"),
        ("default_hooks.checkpoint.save_best=psnr", "Did you mean 'PSNR'"),
        ("visualizer.vis_backends.0.type=LocalBackend", "Did you mean 'LocalVisBackend'"),
        ("auto_scale_lr.enabled=True", "Did you mean 'enable'"),
        ("custom_imports.imports=[nowhere]", "Cannot import 'nowhere'"),
        ("launcher=pytorch", "has not set RANK"),
    ],
)
def test_a_mistaken_option_stops_the_run_before_step_one(foanet, training, option, message):
    assert message in foanet(*training("run", 1, option), fails=True).text
    assert not list(Path().rglob("*.pth"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("optim_wraper = dict()", "Did you mean 'optim_wrapper'"),
        ("max_iters = 5", "train_cfg.max_iters"),
        ("val_dataset = dict(type='TwoFolders')", "val_dataloader.dataset.pairs"),
        ("note = 1  # note", "sets 'note', which nothing reads"),
        ("crop = 8\nwork_dir = 'a crop'", "sets 'crop', which nothing reads"),
        ("model = dict(", "SyntaxError"),
        ("custom_imports = dict(imports=['nowhere'])", "Cannot import 'nowhere'"),
    ],
)
def test_a_mistake_in_a_file_is_named(foanet, line, message):
    Path("mine.py").write_text(BASE + line)
    assert message in foanet("train", "mine.py", fails=True).text


@pytest.mark.parametrize(
    ("key", "value", "place"),
    [
        ("train_dataset", "dict(type='TwoFolders')", "train_dataloader.dataset.pairs"),
        ("test_dataset", "dict(folder='x')", "test_dataloader.dataset.pairs"),
        ("train_dataloader.crop", 8, "train_dataloader.dataset.crop"),
        ("train_dataloader.transforms", "dict(flip=None)", "train_dataloader.dataset.transforms"),
        ("train_dataloader.max_pairs", 8, "train_dataloader.dataset.max_pairs"),
        ("train_dataloader.max_side", 8, "train_dataloader.dataset.max_side"),
        ("train_dataloader.storage", "'raw'", "train_dataloader.dataset.storage"),
        ("val_cfg.fraction", 0, "train_dataloader.dataset.hold_out"),
        ("val_cfg.max_pairs", 8, "val_dataloader.dataset.max_pairs"),
        ("test_evaluator.ssim", "'padded'", "dict(type='SSIM', variant="),
        ("test_evaluator.channels", "'y'", "dict(type='PSNR', channels="),
        ("test_evaluator.ciede2000", True, "dict(type='CIEDE2000')"),
    ],
)
def test_a_moved_key_gives_its_new_place(foanet, key, value, place):
    section, _, inner = key.partition(".")
    Path("old.py").write_text(BASE + f"{section} = {f'dict({inner}={value})' if inner else value}")
    for words in (["old.py"], ["foanet_its", "--cfg-options", f"{key}={value}"]):
        text = foanet("train", *words, fails=True).text
        assert f"{key} has moved" in text and place in text and text.count("\n") == 1


def test_a_bases_helper_is_legal_only_if_something_reads_it_after_it_is_set(foanet):
    Path("base.py").write_text(BASE + "rate = 0.5\nsize = 8\ntrain_cfg = dict(max_iters=size)\n")
    child = "_base_ = ['base.py']\noptim_wrapper = dict(optimizer=dict(lr={{_base_.rate}}))\n"
    Path("mine.py").write_text(child)
    assert load_config("mine.py")["optim_wrapper"]["optimizer"]["lr"] == 0.5
    Path("mine.py").write_text(child + "size = 9\n")
    assert "mine.py sets 'size'" in foanet("train", "mine.py", fails=True).text


def test_helper_variables_are_legal_in_a_file_saved_on_windows():
    text = BASE + "# größer\nlr = 0.5\n_note = 1\noptim_wrapper = dict(optimizer=dict(lr=lr))\n"
    Path("mine.py").write_text(text, encoding="utf-8", newline="\r\n")
    assert load_config("mine.py")["optim_wrapper"]["optimizer"]["lr"] == 0.5


@pytest.mark.parametrize("text", ["my data/x", "007", "a,b", "[old] runs", "2024", "it's"])
def test_text_stays_as_typed(text):
    settings = load_config("foanet_its")
    apply_options(settings, [f"data_root={text}", "optim_wrapper.optimizer.betas=0.5,0.6"])
    assert settings["data_root"] == text
    assert settings["optim_wrapper"]["optimizer"]["betas"] == (0.5, 0.6)
