"""Finds a data set's folder as it was unzipped."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from foanet_plugin.errors import DataError, examples

Names = str | Sequence[str]


def as_list(names: Names) -> list[str]:
    """One name or several, as a list."""
    return [names] if isinstance(names, str) else list(names)


def locate(data_root: Path, folder: Names, source: str = "") -> Path:
    """The one folder under ``data_root`` that a pattern names.

    Letter case is ignored, ``*`` is a wildcard, and any level may be doubled (``SOTS/SOTS``).
    ``source`` tells the user where to get the data.
    """
    patterns = as_list(folder)
    found = {path for pattern in patterns for path in _matches(data_root, Path(pattern))}
    distinct = sorted({path.resolve(): path for path in sorted(found)}.values())
    if len(distinct) > 1:
        raise DataError(
            f"more than one folder could be meant: {examples(distinct)}. "
            "Move all but one away, or name one in the data set's 'folder' setting."
        )
    if not distinct:
        raise DataError(
            f"looked for {' or '.join(patterns)} in {data_root.absolute()} and found nothing. "
            f"{source + ' ' if source else ''}Unpack it there, or pass the folder that holds "
            "your data sets as --data-root. data/README.md shows the layouts."
        )
    return distinct[0]


def _matches(root: Path, pattern: Path) -> list[Path]:
    if pattern.is_absolute():
        return [pattern] if pattern.is_dir() else []
    found = [root] if root.is_dir() else []
    for index, part in enumerate(pattern.parts):
        if index:
            found += [twin for parent in found for twin in _children(parent, parent.name)]
        found = [child for parent in found for child in _children(parent, part)]
    return found


def _children(parent: Path, pattern: str) -> list[Path]:
    if pattern == "..":
        return [parent / pattern]
    glob = pattern.casefold().replace("[", "[[]")
    return [p for p in parent.iterdir() if fnmatchcase(p.name.casefold(), glob) and p.is_dir()]
