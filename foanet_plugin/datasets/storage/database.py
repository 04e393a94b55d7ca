"""Opens LMDB folders for reading, safely across threads, forks and truncated files."""

import os
import shutil
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from foanet_plugin.errors import DataError

_lock = threading.Lock()
_opened: dict[str, tuple[tuple[int, ...], Any]] = {}


def reader(path: Path) -> Any:
    """This process's one handle on a database. LMDB refuses a second.

    A handle takes no locks, so a forked worker can go on using its parent's.
    """
    import lmdb

    key = os.path.realpath(path)
    try:
        status = os.stat(os.path.join(key, "data.mdb"))
        identity = status.st_ino, status.st_size, status.st_mtime_ns
        with _lock:
            if key in _opened and _opened[key][0] != identity:
                _opened.pop(key)[1].close()
            if key not in _opened:
                handle = lmdb.open(key, readonly=True, lock=False, create=False, readahead=True)
                # Reading past the end of a truncated file would kill the process with SIGBUS.
                if status.st_size < (handle.info()["last_pgno"] + 1) * handle.stat()["psize"]:
                    handle.close()
                    raise DataError(f"{path} is truncated. Copy or create it again.")
                _opened[key] = identity, handle
            return _opened[key][1]
    except (OSError, lmdb.Error) as error:
        raise DataError(
            f"{path} is not a whole LMDB ({error}). Copy or create it again."
        ) from error


def close(path: Path) -> None:
    """Close this process's handle on a database, if it has one."""
    with _lock:
        if opened := _opened.pop(os.path.realpath(path), None):
            opened[1].close()


def hold(path: Path, owner: object) -> Callable[[], Any]:
    """Mark a database as in use until its owner is gone, or the returned function is called."""
    stack = ExitStack()
    with suppress(OSError):  # Some file systems have no locks.
        _flock(stack.enter_context((path / "data.mdb").open("rb")), shared=True)
    return weakref.finalize(owner, stack.close)


def delete_unless_held(path: Path) -> None:
    """Deleting a mapped file would break its readers on NFS. Windows itself refuses to."""
    try:
        with (path / "data.mdb").open("r+b") as file:
            _flock(file, shared=False)
    except FileNotFoundError:
        pass
    except OSError:
        return
    close(path)
    shutil.rmtree(path, ignore_errors=True)


def _flock(file: Any, shared: bool) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
