"""Runs shipped models from their graphs, on the CPU and with no PyTorch."""

from collections.abc import Sequence
from math import ceil
from threading import Thread

import numpy as np

from foanet_plugin.inference.by_maps import ByMaps
from foanet_plugin.inference.device import compute_threads
from foanet_plugin.inference.exact_tiles import Tile, exact_tiles
from foanet_plugin.inference.frames import (
    Frame,
    Strategy,
    finished,
    finite,
    in_floats,
    on_host,
    placed_like,
    within_memory,
)
from foanet_plugin.inference.in_turn import InTurn
from foanet_plugin.inference.steadying import Steadier
from foanet_plugin.jobs import threaded
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.shipping import Graph

_TILE_PIXELS = 1_200_000  # Larger tiles lose more in the cache than they save in overlap.
_LEAST_PIXELS = 200_000  # A smaller one is mostly overlap.


class GraphMaps(ByMaps):
    """Maps from a graph, which the first call opens while it waits for Numba to be imported."""

    def __init__(self, graph: Graph) -> None:
        facts = graph.facts
        super().__init__(graph, facts["thumbnail_side"], facts["skips_borders"], facts["passes"])
        self._unopened: Graph | None = graph

    def restore(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        if graph := self._unopened:
            self._unopened = None
            Thread(target=graph.session).start()
        return super().restore(frame, strength, steadier)


class GraphTiles(Strategy):
    """Exact tiles of a network that states its reach, and so has no estimate to steady.

    Where the image is large enough, each thread takes whole tiles, as they share one badly.
    """

    def __init__(self, graph: Graph, budget: float) -> None:
        self.graph, self.pixels = graph, budget / graph.facts["pixel_bytes"] / 2
        self.multiple, self.reach = graph.facts["size_multiple"], graph.facts["reach"]

    def restore(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        rgb, threads = on_host(frame), compute_threads()
        area = rgb.shape[0] * rgb.shape[1]
        workers = int(max(1, min(threads, min(area, self.pixels) // _LEAST_PIXELS)))
        most = max(min(self.pixels / workers, _TILE_PIXELS), _LEAST_PIXELS)
        count = workers * ceil(area / most / workers)

        def work(tile: Tile) -> None:
            result = self._tile(rgb[tile.seen], strength, threads // workers)
            for channel, plane in enumerate(result):
                out[tile.kept][..., channel] = plane[tile.within]

        with within_memory(frame):
            out = np.empty(rgb.shape, rgb.dtype)
            tiles = exact_tiles(rgb.shape[:2], count, self.multiple, self.reach)
            list(threaded(work, tiles, workers))
        return placed_like(out, frame)

    def _tile(self, rgb: Pixels, strength: float, threads: int) -> Pixels:
        """The result's planes, with padding below and to the right."""
        padding = (0, 0), *((0, -length % self.multiple) for length in rgb.shape[:2])
        planes = np.pad(rgb.transpose(2, 0, 1), padding, "reflect")
        return finished(finite(self.graph(in_floats(planes)[None], threads))[0], planes, strength)


def strategy_of(graphs: Sequence[Graph], budget: float) -> Strategy:
    """The graphs in order, each in the way that it states."""
    parts = [
        GraphMaps(graph) if graph.facts["strategy"] == "maps" else GraphTiles(graph, budget)
        for graph in graphs
    ]
    return parts[0] if len(parts) == 1 else InTurn(parts)
