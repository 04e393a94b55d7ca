"""Records what each result was made from, so that a rerun keeps only what it would make again.

Each folder of results has a hidden file with a line of JSON for each. Format 1 has ``version``,
``strength``, ``steady`` (null for an image), and the SHA-256 of the ``result``, of its ``input``
and of each file of ``weights`` in the order applied. It holds no names, so folders can be moved.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from foanet_plugin.errors import FoanetError
from foanet_plugin.files import checksum
from foanet_plugin.inference.planning import Task

RECORDS = ".foanet.jsonl"
RECORDS_VERSION = 1
_DIFFERENCES = dict(
    input="from another input",
    weights="with other weights",
    strength="with another strength",
    steady="with another choice of --no-steady",
)


class Provenance:
    """The records of results, for a run with these weight files in order and these settings."""

    def __init__(self, weights: Sequence[Path], strength: float, steady: bool) -> None:
        self._weights, self._strength = [checksum(path) for path in weights], strength
        self._steady = steady
        self._folders: dict[Path, dict[str, list[dict[str, Any]]]] = {}

    def recorder(self, task: Task) -> Callable[[Path], None]:
        """What notes the whole result. Called before that gets its name, no kill parts the two."""
        recipe = self._recipe(task)  # Now, in case the input changes while it is restored.

        def record(result: Path) -> None:
            entry = dict(version=RECORDS_VERSION, result=checksum(result), **recipe)
            with (task.target.parent / RECORDS).open("a") as file:
                file.write(json.dumps(entry) + "\n")

        return record

    def verify(self, task: Task) -> None:
        """Raise unless the task's existing result is one that this run would make."""
        wanted, folder = self._recipe(task), task.target.parent
        if folder not in self._folders:
            self._folders[folder] = _read(folder / RECORDS)
        entries = (
            self._folders[folder].get(checksum(task.target)) if task.target.is_file() else None
        )
        reason = "has been changed, or was not made by this command"
        if entries:
            differing = ([key for key in wanted if e.get(key) != wanted[key]] for e in entries)
            if not (keys := min(differing, key=len)):
                return
            reason = "was made " + " and ".join(_DIFFERENCES[key] for key in keys)
        raise FoanetError(
            f"{task.target} {reason}. Pass --overwrite to replace it, or choose another -o."
        )

    def _recipe(self, task: Task) -> dict[str, Any]:
        return dict(
            input=checksum(task.source),
            weights=self._weights,
            strength=self._strength,
            steady=self._steady if task.is_video else None,
        )


def _read(path: Path) -> dict[str, list[dict[str, Any]]]:
    """The records, by result. One that is torn, or of a later format, vouches for nothing."""
    entries = defaultdict(list)
    for line in path.read_bytes().splitlines() if path.is_file() else []:
        with suppress(ValueError, KeyError, TypeError):
            # The next record follows a torn one on the same line.
            if (entry := json.loads(line[line.rfind(b"{") :]))["version"] <= RECORDS_VERSION:
                entries[entry["result"]].append(entry)
    return entries
