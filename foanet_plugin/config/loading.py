"""Finds and reads a config."""

import copy
import logging
import os
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from mmengine.config import Config

from foanet_plugin.config.keys import DEFAULTS, MOVED, check_keys, check_not_moved, value_at
from foanet_plugin.errors import ConfigError, suggestion

log = logging.getLogger(__name__)

_UNNAMED = "work_dirs/unnamed"  # In _base_/runtime.py, as MMEngine's Runner needs some folder.
_PACKAGE = Path(__file__).parents[1]
#: Inside the package when installed from a wheel, and beside it in a checkout.
CONFIG_DIR = (_PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent) / "configs"


def shipped_configs() -> dict[str, Path]:
    """The shipped recipes, by name."""
    paths = sorted(CONFIG_DIR.rglob("*.py"))
    return {path.stem: path for path in paths if "_base_" not in path.relative_to(CONFIG_DIR).parts}


def load_config(name: str | os.PathLike[str]) -> dict[str, Any]:
    """Every top-level setting of a config file or shipped recipe, as plain data."""
    path = Path(name)
    if not path.is_file():
        recipes = shipped_configs()
        if str(name) not in recipes:
            raise ConfigError(
                f"There is no config {name}. Give a file or a shipped name. "
                + suggestion(path.stem, recipes)
            )
        path = recipes[str(name)]
    os.environ["FOANET_CONFIGS"] = CONFIG_DIR.as_posix()
    try:
        config = Config.fromfile(path, import_custom_modules=False, lazy_import=False)
    except Exception as error:  # A config is a program, and can fail in any way.
        for old in MOVED:  # MMEngine cannot merge the old dict into the list that replaced it.
            section, _, key = old.partition(".")
            if str(error).startswith(f"{section}=") and f"'{key}':" in str(error):
                check_not_moved(old)
        raise ConfigError(
            f"Cannot read {path}: {type(error).__name__}: {error}. "
            "A config is Python, saved as UTF-8 without a byte order mark."
        ) from error
    given = config.to_dict()
    # MMEngine's text of a config gives each file's path on a line before its content.
    lines = (line for line in config.text.splitlines() if os.path.isabs(line))
    check_keys(given, [Path(line) for line in lines if os.path.isfile(line)])
    settings = {key: given.get(key, copy.deepcopy(value)) for key, value in DEFAULTS.items()}
    if settings["work_dir"] in (None, _UNNAMED):
        settings["work_dir"] = f"work_dirs/{path.stem}"
    import_custom(settings, path.parent)
    return settings


def import_custom(settings: dict[str, Any], *folders: Path) -> None:
    """Import the modules that a config asks for."""
    names = value_at(settings, "custom_imports.imports") or []
    for name in [names] if isinstance(names, str) else names:
        try:
            import_modules([name], *folders)
        except ConfigError as error:
            if not value_at(settings, "custom_imports.allow_failed_imports"):
                raise
            log.warning("%s", error)


def import_modules(names: Iterable[str], *folders: Path) -> None:
    """Import users' components, which may also be in these folders or the current one."""
    for name in names:
        places = (str(folder.absolute()) for folder in (*folders, Path()))
        sys.path.extend(place for place in places if place not in sys.path)
        try:
            import_module(name)
        except ImportError as error:
            raise ConfigError(
                f"Cannot import {name!r}: {error}. Put it beside the config or on PYTHONPATH."
            ) from error
