"""The weights in the package, and the ONNX graphs that run them with no PyTorch.

``tools/derive_graphs.py`` makes the graphs from the networks. ``graphs/index.json`` lists each
model's task and graphs in order, with what each network states. A graph holds no weights: it names
tensors of the weight file.
"""

import json
import os
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

FOLDER = Path(__file__).with_name("weights")
INDEX = FOLDER / "graphs" / "index.json"

_OPENING = threading.Lock()


def shipped() -> dict[str, Path]:
    """The weight files in the package, by name."""
    return {path.stem: path for path in sorted(FOLDER.glob("*.safetensors"))}


def locate(name: str | os.PathLike[str]) -> Path:
    """The file that a shipped name or a path stands for."""
    return shipped().get(name, Path(name)) if isinstance(name, str) else Path(name)


def session_options(threads: int) -> Any:
    """ONNX Runtime's settings, with threads that sleep while they wait."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Errors are raised, and need not be printed too.
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


@dataclass(frozen=True)
class Graph:
    """One network of a shipped model, as a function of a float32 batch."""

    weights: Path
    facts: dict[str, Any]

    def __call__(self, batch: Any, threads: int = 1) -> Any:
        return self.session(threads).run(None, dict(image=batch))[0]

    def session(self, threads: int = 1) -> Any:
        """Made once. Threads do not survive a fork, so each process has its own of those."""
        file, prefix = self.facts["file"], self.facts["prefix"]
        with _OPENING:
            return _session(self.weights, file, prefix, threads, threads > 1 and os.getpid())[0]


class Derived(NamedTuple):
    """A shipped model's task, and its graphs in order."""

    task: str
    graphs: list[Graph]


def derived(source: object) -> Derived | None:
    """What stands in for a shipped name or its file, if anything does."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(os.path.realpath(locate(source)))
    entry = json.loads(INDEX.read_bytes()).get(path.stem)
    if not entry or path != (FOLDER / f"{path.stem}.safetensors").resolve():
        return None
    return Derived(entry["task"], [Graph(path, facts) for facts in entry["graphs"]])


@cache
def _session(weights: Path, file: str, prefix: str, threads: int, _process: int) -> Any:
    """The session, and the tensors, which must outlive it."""
    from onnxruntime import InferenceSession, OrtValue
    from safetensors.numpy import load

    tensors = {
        name: OrtValue.ortvalue_from_numpy(value)
        for name, value in load(weights.read_bytes()).items()
        if name.startswith(prefix)
    }
    options = session_options(threads)
    options.enable_mem_pattern = False  # Sizes vary.
    options.add_external_initializers(list(tensors), list(tensors.values()))
    graph = INDEX.with_name(file).read_bytes()
    return InferenceSession(graph, options, ["CPUExecutionProvider"]), tensors
