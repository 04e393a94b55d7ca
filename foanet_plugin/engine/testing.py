"""Scores weights on a config's test set, alone or as one of several processes."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

from torch import nn

from foanet_plugin.datasets.pairs import Pair, list_pairs
from foanet_plugin.datasets.samples import checked_sizes
from foanet_plugin.engine import processes, sections
from foanet_plugin.engine.state import plain
from foanet_plugin.evaluation import Results, score_restorer
from foanet_plugin.inference import Restorer
from foanet_plugin.jobs import track
from foanet_plugin.metrics import Protocol
from foanet_plugin.weights import read_weights

log = logging.getLogger(__name__)


class Tested(NamedTuple):
    """The scores, and what is needed to show some of the images."""

    results: Results
    pairs: list[Pair]
    restorer: Restorer


def run_test(
    settings: dict[str, Any], weights: str, save_dir: Path | None, force_network: bool
) -> Tested:
    """Test the network that the weights describe; or the config's, if they do not or if forced."""
    sections.check_sections(settings, sections.FOR_TESTING)
    network = _load(weights, (settings["model"] or {}).get("network"), force_network)
    data_root = Path(settings["data_root"]).expanduser()
    pairs = list_pairs(settings["test_dataset"], data_root, "test")
    checked_sizes(pairs, "test")
    protocol = Protocol(**settings["test_evaluator"])
    with processes.process_group() as device:
        restorer = Restorer(network, device)
        share = pairs[processes.rank() :: processes.world_size()]
        scored = score_restorer(restorer, share, Pair.read, protocol, save_dir)
        parts = processes.gather(list(track(scored, "Testing", len(share))))
    results = Results([row for part in parts for row in part], protocol, weights=weights)
    return Tested(results, pairs, restorer)


def _load(source: str, configured: dict[str, Any] | None, force: bool) -> nn.Module:
    weights = read_weights(source)
    if force or weights.network in (None, plain(configured)):
        return weights.build(configured)
    log.info("Testing the network that %s describes, which is not the config's.", source)
    return weights.build()
