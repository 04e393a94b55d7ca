"""Checks where a command is about to write."""

import os
from collections.abc import Iterable
from pathlib import Path

from foanet_plugin.errors import FoanetError


def check_spares(inputs: Iterable[Path], outputs: Iterable[Path | None]) -> None:
    """Refuse an output that is one of the inputs, under whatever name or link."""
    existing = {_identity(path): path for path in outputs if path and os.path.exists(path)}
    for path in inputs if existing else ():
        if os.path.exists(path) and (output := existing.get(_identity(path))):
            raise FoanetError(f"{output} is an input of this command. Write to another place.")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
