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
        ("test_dataset.fodler=x", "Did you mean 'folder'"),
        ("test_evaluator.ssim=gausian", "Did you mean 'gaussian'"),
        ("param_scheduler=dict(type=StepLR, step_size=1, by_epoch=True)", "never move"),
        ("custom_hooks=[dict(type=EMAHook, momentom=0.1)]", "Did you mean 'momentum'"),
        ("load_from=nowhere.pth", "no weight file"),
        ("stages", "key=value"),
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
        ("model = dict(", "SyntaxError"),
        ("custom_imports = dict(imports=['nowhere'])", "Cannot import 'nowhere'"),
    ],
)
def test_a_mistake_in_a_file_is_named(foanet, line, message):
    Path("mine.py").write_text(BASE + line)
    assert message in foanet("train", "mine.py", fails=True).text


def test_helper_variables_are_legal_in_a_file_saved_on_windows():
    text = BASE + "# größer\nlr = 0.5\nnote = 1\noptim_wrapper = dict(optimizer=dict(lr=lr))\n"
    Path("mine.py").write_text(text, encoding="utf-8", newline="\r\n")
    assert load_config("mine.py")["optim_wrapper"]["optimizer"]["lr"] == 0.5


@pytest.mark.parametrize("text", ["my data/x", "007", "a,b", "[old] runs", "2024", "it's"])
def test_text_stays_as_typed(text):
    settings = load_config("foanet_its")
    apply_options(settings, [f"data_root={text}", "optim_wrapper.optimizer.betas=0.5,0.6"])
    assert settings["data_root"] == text
    assert settings["optim_wrapper"]["optimizer"]["betas"] == (0.5, 0.6)
