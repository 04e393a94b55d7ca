"""Finding files, and writing them so that a reader sees all of one or none of it."""

import hashlib
import os
import platform
import re
import stat
import threading
import time
import uuid
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from foanet_plugin.errors import FoanetError

PARTIAL = ".partial"

_MACHINE = f"{zlib.crc32(os.fsencode(platform.node())):08x}"
_TEMPORARY = re.compile(r"\.[0-9a-f]{32}(?:-([0-9a-f]{8})-(\d{1,9}))?" + re.escape(PARTIAL))
_ABANDONED_SECONDS = 3600

Finish = Callable[[Path], None]

_origin: ContextVar[tuple[Path, Finish | None] | None] = ContextVar("origin", default=None)
_unfinished: set[Path] = set()
_creating = threading.RLock()


def is_clutter(name: str) -> bool:
    """Whether a file or folder is one that operating systems and archivers leave behind."""
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def walk(
    folder: Path,
    suffixes: Collection[str] | None,
    skip: Path | None = None,
    unreadable: Callable[[OSError], None] | None = None,
) -> list[Path]:
    """The files under a folder with one of these suffixes in any letter case, or all; sorted.

    Links are followed, except back to a folder above. The folder ``skip`` is left out. A folder
    that cannot be listed raises its error, unless ``unreadable`` is there to take it.
    """
    found: list[Path] = []

    def visit(parent: Path, above: frozenset[str]) -> None:
        if (real := os.path.realpath(parent)) in above:
            return
        try:
            entries = sorted(os.scandir(parent), key=lambda entry: entry.name)
        except OSError as error:
            if unreadable is None:
                raise
            unreadable(error)
            return
        for entry in entries:
            if is_clutter(entry.name):
                continue
            # An entry's own test raises for a link that leads round in a circle.
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                visit(parent / entry.name, above | {real})
            elif suffixes is None or os.path.splitext(entry.name)[1].lower() in suffixes:
                found.append(parent / entry.name)

    visit(folder, frozenset([os.path.realpath(skip)] if skip else []))
    return found


def checksum(path: Path) -> str:
    """The SHA-256 of a file."""
    state = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        while block := file.read(2**20):
            state.update(block)
    return state.hexdigest()


@contextmanager
def atomic(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yield an empty temporary file, and rename it to ``path`` if the block succeeds.

    With ``durable``, the file and its name are on the disk before this returns.
    """
    temporary = path.with_name(f".{uuid.uuid4().hex}-{_MACHINE}-{os.getpid()}{PARTIAL}")
    source, finish = _origin.get() or (None, None)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with _creating:
                _unfinished.add(temporary)
                temporary.touch(source.stat().st_mode & 0o666 | 0o600 if source else 0o666)
            if source:
                _match_group(temporary, source)
            yield temporary
            if finish:
                finish(temporary)
            if durable:
                _sync(temporary, os.O_RDWR)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
            _unfinished.discard(temporary)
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
    # The lock keeps this from bringing back a file that ``abandon`` has removed.
    with atomic(path, durable) as temporary, _creating:
        temporary.write_bytes(data)


@contextmanager
def made_from(source: Path, finish: Finish | None = None) -> Iterator[None]:
    """In the block, what this thread writes by ``atomic`` is never more readable than ``source``.

    ``finish`` is given each whole file just before it gets its name.
    """
    token = _origin.set((source, finish))
    try:
        yield
    finally:
        _origin.reset(token)


def make_folder_like(folder: Path, source: Path) -> None:
    """Make a folder, if it is missing, that is no more readable than the folder ``source``."""
    with suppress(FileExistsError):
        folder.mkdir(source.stat().st_mode & 0o777 | 0o700, parents=True)
        _match_group(folder, source)


def abandon() -> None:
    """For a process about to end: remove its temporary files, and let no other thread start one."""
    _creating.acquire()
    for temporary in list(_unfinished):
        with suppress(OSError):
            temporary.unlink()


def clear_leftovers(folder: Path) -> None:
    """Remove the temporary files of killed processes. Another machine's go after an idle hour."""
    for path in folder.glob(f".*{PARTIAL}"):
        with suppress(OSError):
            if match := _TEMPORARY.fullmatch(path.name):
                written = path.stat().st_mtime
                if match[1] == _MACHINE:
                    is_in_use = _has_run_since(int(match[2]), written)
                else:
                    is_in_use = bool(match[1]) and time.time() - written < _ABANDONED_SECONDS
                if not is_in_use:
                    path.unlink()


def _has_run_since(pid: int, moment: float) -> bool:
    import psutil

    try:
        process = psutil.Process(pid)
        # Numbers are used again, at once in a container. Start times are good to about a second.
        is_same = pid != os.getpid() and process.create_time() < moment + 2
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)


def _match_group(path: Path, source: Path) -> None:
    """Permissions that the source gives to its own group must not go to another."""
    ours, theirs = path.stat(), source.stat()
    extra = ours.st_mode & 0o070 & ~(theirs.st_mode << 3)
    if extra and ours.st_gid != theirs.st_gid:
        try:
            os.chown(path, -1, theirs.st_gid)
        except OSError:
            with suppress(OSError):  # The file system has no permissions to set.
                path.chmod(stat.S_IMODE(ours.st_mode) & ~extra)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
