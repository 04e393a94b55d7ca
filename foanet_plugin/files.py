"""Finding files, and writing them so that a reader sees all of one or none of it."""

import os
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from foanet_plugin.errors import FoanetError

PARTIAL = ".partial"


def is_clutter(name: str) -> bool:
    """Whether a file or folder is one that operating systems and archivers leave behind."""
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def walk(folder: Path, suffixes: Collection[str], skip: Path | None = None) -> list[Path]:
    """The files under a folder with one of these suffixes in any letter case, sorted.

    Links are followed, except back to a folder above. The folder ``skip`` is left out.
    """
    found: list[Path] = []

    def visit(parent: Path, above: frozenset[str]) -> None:
        if (real := os.path.realpath(parent)) in above:
            return
        for entry in sorted(os.scandir(parent), key=lambda entry: entry.name):
            if is_clutter(entry.name):
                continue
            if entry.is_dir():
                visit(parent / entry.name, above | {real})
            elif os.path.splitext(entry.name)[1].lower() in suffixes:
                found.append(parent / entry.name)

    visit(folder, frozenset([os.path.realpath(skip)] if skip else []))
    return found


@contextmanager
def atomic(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yield a temporary path, and rename it to ``path`` if the block succeeds.

    With ``durable``, the file and its name are on the disk before this returns.
    """
    temporary = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            if durable:
                _sync(temporary, os.O_RDWR)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
        if durable and os.name == "posix":
            _sync(path.parent, os.O_RDONLY)
    except OSError as error:
        raise FoanetError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check the path, its permissions and the free space."
        ) from error


def write(path: Path, content: bytes | memoryview | str, durable: bool = False) -> None:
    """Write a whole file atomically. Text is UTF-8."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    with atomic(path, durable) as temporary:
        temporary.write_bytes(data)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
