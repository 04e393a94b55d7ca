"""Matches degraded images to clean ones by name, never by order."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from foanet_plugin import files
from foanet_plugin.errors import DataError, examples
from foanet_plugin.media.formats import IMAGE_SUFFIXES

_MARKER = re.compile(r"_(hazy|gt|real|mean|blur|sharp|low|high|noisy|clean|clear|input|target)$")


def images_in(folder: Path) -> dict[str, Path]:
    """Every image under a folder, by name."""
    if not folder.is_dir():
        raise DataError(f"{folder} is not a folder. Check the path.")
    paths = files.walk(folder, IMAGE_SUFFIXES)
    if not paths:
        known = ", ".join(sorted(IMAGE_SUFFIXES))
        raise DataError(f"{folder} holds no images ({known}). Check the path.")
    depth = len(folder.parts)
    return by_name((path.parts[depth:], path) for path in paths)


def by_name(entries: Iterable[tuple[Sequence[str], Path]]) -> dict[str, Path]:
    """Name files by their path's parts, less the extension and the folders that all share."""
    listed = list(entries)
    levels = zip(*{tuple(parts[:-1]) for parts, _ in listed}, strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    named: dict[str, list[Path]] = defaultdict(list)
    for parts, path in listed:
        named[os.path.splitext("/".join(parts[shared:]))[0]].append(path)
    if twins := [" and ".join(map(str, paths)) for paths in named.values() if len(paths) > 1]:
        raise DataError(
            f"some images share a name: {examples(twins, separator='; ')}. Keep one of each."
        )
    return {name: paths[0] for name, paths in named.items()}


def scene_name(name: str) -> str:
    """A name without its letter case or a closing word such as ``_GT``.

    >>> scene_name("01_outdoor_GT")
    '01_outdoor'
    """
    return _MARKER.sub("", _folded(name))


def match(degraded: Iterable[str], clean: Iterable[str], where: str) -> dict[str, str]:
    """The clean name for each degraded one. ``where`` names both folders in errors.

    The first rule that finds something wins: the same name; the same ``scene_name``; the same
    but for folders; the degraded name up to its first underscore.

    >>> match(["1_2_0.97", "7_hazy"], ["7_GT", "1"], "")
    {'1_2_0.97': '1', '7_hazy': '7_GT'}
    """
    exact = set(clean)
    index: dict[str, list[str]] = defaultdict(list)
    for name in sorted(exact):
        index[scene_name(name)].append(name)
    matched, missing, ambiguous = {}, [], []
    for name in degraded:
        candidates = [name] if name in exact else _candidates(scene_name(name), index)
        if len(candidates) == 1:
            matched[name] = candidates[0]
        elif candidates:
            ambiguous.append(f"{name} ({' or '.join(candidates)})")
        else:
            missing.append(name)
    if missing:
        raise DataError(
            f"no clean image for {len(missing)} of {where}: {examples(missing)}. Add clean "
            "images with these names (or their part before the first underscore), or remove them."
        )
    if ambiguous:
        raise DataError(
            f"more than one clean image for {len(ambiguous)} of {where}: {examples(ambiguous)}. "
            "Keep one of each."
        )
    return matched


def _candidates(name: str, index: Mapping[str, list[str]]) -> list[str]:
    folder, slash, stem = name.rpartition("/")
    prefix = stem.partition("_")[0]
    keys = name, stem, folder + slash + prefix, prefix
    return next((index[key] for key in keys if key in index), [])


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
