"""Errors that a user can mend. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType


class FoanetError(Exception):
    """Something is wrong with the input; the message says what, where, and what to do."""


class ConfigError(FoanetError):
    """A config, option or network description is wrong."""


class DataError(FoanetError):
    """A data set is missing, incomplete or ambiguous."""


class MediaError(FoanetError):
    """An image or video cannot be read, written or restored."""


class WeightsError(FoanetError):
    """A weight file or checkpoint is missing, damaged or made for another network."""


class TrainingError(FoanetError):
    """A run cannot start or go on."""


def examples(items: Iterable[object], limit: int = 5, separator: str = ", ") -> str:
    """List the first few offenders.

    >>> examples(range(7), limit=2)
    '0, 1 and 5 more'
    """
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return separator.join(names[:limit]) + rest


def suggestion(word: str, known: Iterable[str]) -> str:
    """Name the closest known word, or else all of them.

    >>> suggestion("load_form", ["load_from", "resume"])
    "Did you mean 'load_from'?"
    """
    choices = sorted(known)
    close = get_close_matches(word, choices, n=1)
    if close:
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {examples(choices, limit=20)}." if choices else "There are no choices."


def require(module: str, extra: str) -> ModuleType:
    """Import an optional package, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise _missing(error.name, extra) from error


def carried_file(package: str, name: str, extra: str) -> Path:
    """A file of an optional package, which is not imported."""
    if not (spec := find_spec(package)) or not spec.origin:
        raise _missing(package, extra)
    return Path(spec.origin).parent / name


def _missing(package: str | None, extra: str) -> FoanetError:
    return FoanetError(
        f"This needs the package {package!r}. "
        f'In the foanet_plugin folder, run: pip install ".[{extra}]"'
    )
