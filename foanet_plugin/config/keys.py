"""The keys of a config: those that are read, their defaults, and where others belong."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from foanet_plugin.errors import ConfigError, suggestion

#: Every top-level key that is read, with its value when a config leaves it out.
DEFAULTS: dict[str, Any] = dict(
    dict.fromkeys(
        [
            *("model", "data_preprocessor", "model_wrapper_cfg", "sync_bn"),
            *("find_unused_parameters", "activation_checkpointing", "efficient_conv_bn_eval"),
            *("train_dataloader", "val_dataloader", "test_dataloader"),
            *("train_cfg", "val_cfg", "test_cfg", "val_evaluator", "test_evaluator"),
            *("optim_wrapper", "param_scheduler", "auto_scale_lr", "custom_imports"),
            *("visualizer", "log_processor", "experiment_name", "work_dir", "load_from"),
        ]
    ),
    default_scope="foanet_plugin",
    data_root="data",
    pack_dir="work_dirs/packs",
    default_hooks={},
    custom_hooks=[],
    env_cfg={},
    randomness=dict(seed=0),
    launcher="none",
    log_level="INFO",
    resume=False,
    compile=False,
)

#: The keys of release 0.1.0 that MMEngine has no room for, and their places now.
MOVED = {
    "train_dataset": "train_dataloader.dataset.pairs",
    "test_dataset": "test_dataloader.dataset.pairs",
    **{
        f"train_dataloader.{key}": f"train_dataloader.dataset.{key}"
        for key in ("crop", "transforms", "max_pairs", "max_side", "storage")
    },
    "val_cfg.fraction": "train_dataloader.dataset.hold_out",
    "val_cfg.max_pairs": "val_dataloader.dataset.max_pairs",
    "test_evaluator.ssim": "test_evaluator=[dict(type='PSNR'), dict(type='SSIM', variant=...)]",
    "test_evaluator.channels": (
        "test_evaluator=[dict(type='PSNR', channels=...), dict(type='SSIM', channels=...)]"
    ),
    "test_evaluator.ciede2000": (
        "test_evaluator=[dict(type='PSNR'), dict(type='SSIM'), dict(type='CIEDE2000')]"
    ),
}

#: Keys that look as if they would work, and what to set instead.
ELSEWHERE = dict(
    lr="optim_wrapper.optimizer.lr",
    optimizer="optim_wrapper.optimizer",
    batch_size="train_dataloader.batch_size",
    num_workers="train_dataloader.num_workers",
    max_iters="train_cfg.max_iters",
    max_epochs="train_cfg.max_epochs",
    val_interval="train_cfg.val_interval",
    val_dataset="val_dataloader.dataset.pairs",
    train_pipeline="train_dataloader.dataset.transforms",
    vis_backends="visualizer.vis_backends",
    save_dir="work_dir",
    seed="randomness.seed",
    network="model.network",
    losses="model.losses",
    resume_from="resume",
)

_ENVIRONMENT = re.compile(r"\{\{['\"]?\s*\$\w+\s*:.*?\}\}")  # MMEngine's {{$NAME:default}}.


def value_at(settings: Any, path: str, default: Any = None) -> Any:
    """The setting at a dotted path.

    >>> value_at(dict(a=dict(b=1)), "a.b"), value_at(dict(a=None), "a.b")
    (1, None)
    """
    for key in path.split("."):
        if not isinstance(settings, Mapping) or key not in settings:
            return default
        settings = settings[key]
    return settings


def check_not_moved(path: str) -> None:
    """Refuse a dotted path at or under a moved key, and give its new place."""
    for old, new in MOVED.items():
        if f"{path}.".startswith(f"{old}."):
            raise ConfigError(f"{path} has moved. Set {new}{path.removeprefix(old)} instead.")


def check_keys(given: Collection[str], files: Sequence[Path]) -> None:
    """Refuse a top-level key that nothing reads.

    Args:
        given: The config's keys.
        files: Its files, each after its bases. A helper variable is one that is read in the file
            that sets it or in a later one. The last file may also have spare ``_names``.
    """
    unread: dict[str, Path] = {}
    for file in files:
        if file.suffix != ".py":
            continue
        nodes = list(ast.walk(ast.parse(_ENVIRONMENT.sub("None", file.read_text("utf-8")))))
        stored = (n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
        unread |= {name: file for name in stored if file != files[-1] or name[0] != "_"}
        for name in _names_read(nodes):
            unread.pop(name, None)
    if files[-1].suffix != ".py":
        unread |= {key: files[-1] for key in given if key[0] != "_"}
    for key, file in unread.items():
        if key in given and key not in DEFAULTS and key != "_":
            check_not_moved(key)
            raise ConfigError(f"{file} sets {key!r}, which nothing reads. {_hint(key)}")


def _hint(key: str) -> str:
    if key[0] == "_" and key[1:] in DEFAULTS:
        return f"Add to your config: {key[1:]} = _base_.{key}"
    if key in ELSEWHERE:
        return f"Did you mean {ELSEWHERE[key]!r}?"
    close = suggestion(key, DEFAULTS)
    return close if close.endswith("?") else "Remove it, or set the key that it was meant for."


def _names_read(nodes: Sequence[ast.AST]) -> Iterator[str]:
    for node in nodes:
        match node:
            case (
                ast.Name(id=name, ctx=ast.Load())
                | ast.Attribute(value=ast.Name(id="_base_"), attr=name)
                | ast.Subscript(value=ast.Name(id="_base_"), slice=ast.Constant(value=str(name)))
                | ast.Call(
                    func=ast.Attribute(value=ast.Name(id="_base_")),
                    args=[ast.Constant(value=str(name)), *_],
                )
            ):
                yield name
