"""Opens LMDB folders for reading, safely across threads, forks and truncated files."""

import os
import threading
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
