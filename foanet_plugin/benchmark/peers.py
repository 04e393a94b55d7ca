"""``Restorer``, from 8-bit frame to 8-bit frame, against other models in ONNX Runtime."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch

from foanet_plugin.benchmark.forward import paper_models
from foanet_plugin.benchmark.timing import Bench, Ratio, scene
from foanet_plugin.inference import Restorer
from foanet_plugin.media.pixels import Pixels, convert

_PAPER, _REAL_TIME, _SOTS = "Paper model", "Real-time model", (620, 460)
_BOTH = (_PAPER, _SOTS), (_REAL_TIME, _SOTS)
#: Peers whose weight class is known meet only the model of that class.
_RACES = {
    "ffa-net": _BOTH[:1],
    "griddehazenet": _BOTH[:1],
    "aod-net": ((_REAL_TIME, (1920, 1080)), (_REAL_TIME, (3840, 2160))),
}
_MULTIPLE = 16  # Peers that halve the image several times are given it padded to this.


def against_peers(bench: Bench) -> Iterator[Ratio]:
    """Each peer against both models, or against the one of its class. Both sides run on the CPU."""
    wanted = [(peer, *race) for peer in bench.peers for race in _RACES.get(peer.lower(), _BOTH)]
    for size in dict.fromkeys(size for *_, size in wanted):
        width, height = bench.size(*size)
        image, pairs = scene(width, height), [row[:2] for row in wanted if row[2] == size]
        peers = {peer: _peer(bench.peers[peer], image) for peer, _ in pairs}
        models = {model: partial(_ours(bench, model), image) for _, model in pairs}
        times = iter(bench.race(*peers.values(), *models.values()))  # One time for each.
        theirs, ours = ({name: next(times) for name in side} for side in (peers, models))
        for peer, model in pairs:
            work, notes = f"{model} at {width}x{height}", dict(frames_a_second=1 / ours[model])
            yield Ratio(work, peer, ours[model], theirs[peer], notes=notes)


def _ours(bench: Bench, model: str) -> Restorer:
    return Restorer(paper_models(bench)[0] if model == _PAPER else "general", "cpu")


def _peer(path: Path, image: Pixels) -> Callable[[], Any]:
    """The peer's network alone: converting its input and output is not charged to it."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Idle between turns.
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    padding = [(0, -side % _MULTIPLE) for side in image.shape[:2]] + [(0, 0)]
    batch = convert(np.pad(image, padding, "edge"), np.float32).transpose(2, 0, 1)[None].copy()
    return partial(session.run, None, {session.get_inputs()[0].name: batch})
