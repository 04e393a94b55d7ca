"""The top-level keys of a config."""

import logging
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from foanet_plugin.errors import ConfigError

log = logging.getLogger(__name__)

#: Every key that is read, with its value when a config leaves it out.
DEFAULTS: dict[str, Any] = dict(
    model=None,
    data_root="data",
    pack_dir="work_dirs/packs",
    work_dir=None,
    train_dataset=None,
    test_dataset=None,
    train_dataloader={},
    train_cfg=None,
    val_cfg={},
    test_evaluator={},
    optim_wrapper=None,
    param_scheduler=None,
    default_hooks={},
    custom_hooks=[],
    custom_imports=None,
    visualizer=None,
    env_cfg={},
    randomness=dict(seed=0),
    load_from=None,
    resume=False,
    compile=False,
)

#: Keys that look as if they would work, and what to set instead.
ELSEWHERE = dict(
    lr="optim_wrapper.optimizer.lr",
    optimizer="optim_wrapper.optimizer",
    batch_size="train_dataloader.batch_size",
    num_workers="train_dataloader.num_workers",
    max_iters="train_cfg.max_iters",
    val_interval="train_cfg.val_interval",
    seed="randomness.seed",
    network="model.network",
    losses="model.losses",
    resume_from="--resume",
    val_dataloader="val_cfg",
    test_dataloader="test_dataset",
    val_evaluator="test_evaluator",
    auto_scale_lr="optim_wrapper.optimizer.lr",
)


def check_keys(settings: Mapping[str, Any], text: str, source: str) -> None:
    """Refuse misspelt and misplaced keys. A helper variable is one that the config's text uses."""
    code = re.sub(r"#.*", "", text)
    for key in settings:
        used = re.search(rf"(?:(?<![\w.'\"])|_base_\.){key}\b(?!\s*=[^=])", code)
        if key in DEFAULTS or key.startswith("_") or used:
            continue
        meant = get_close_matches(key, DEFAULTS, 1, 0.8)
        if key in ELSEWHERE or meant:
            hint = ELSEWHERE.get(key) or meant[0]
            raise ConfigError(f"{source} sets {key!r}, which nothing reads. Did you mean {hint!r}?")
        log.warning("%s sets %r, which nothing reads.", source, key)
