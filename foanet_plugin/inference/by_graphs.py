"""Runs shipped models from their graphs, on the CPU and with no PyTorch."""

from collections.abc import Sequence
from functools import partial
from threading import Thread

import numpy as np

from foanet_plugin.inference import blending
from foanet_plugin.inference.by_maps import ByMaps
from foanet_plugin.inference.device import compute_threads, is_out_of_memory
from foanet_plugin.inference.frames import (
    Frame,
    Strategy,
    finished,
    finite,
    in_floats,
    on_host,
    placed_like,
    too_large,
)
from foanet_plugin.inference.in_turn import InTurn
from foanet_plugin.inference.steadying import Steadier
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.shipping import Graph

_TILE_PIXELS = 1_200_000  # Larger tiles lose more in the cache than they save in overlap.


class GraphMaps(ByMaps):
    """Maps from a graph, which the first call opens while it waits for Numba to be imported."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph, graph.facts["thumbnail_side"], graph.facts["skips_borders"])
        self._unopened: Graph | None = graph

    def restore(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        if graph := self._unopened:
            self._unopened = None
            Thread(target=graph.session).start()
        return super().restore(frame, strength, steadier)


class GraphTiles(Strategy):
    """Exact tiles of a network that states its reach, and so has no estimate to steady."""

    def __init__(self, graph: Graph, budget: float) -> None:
        self.graph = graph
        self.multiple, self.reach = graph.facts["size_multiple"], graph.facts["reach"]
        self.most = int(min(budget / graph.facts["pixel_bytes"] / 2, _TILE_PIXELS)) or 1

    def restore(self, frame: Frame, strength: float, steadier: Steadier | None) -> Frame:
        rgb = on_host(frame)
        layout = blending.plan_tiles(rgb.shape[:2], self.most, self.multiple, self.reach)
        try:
            out, top = np.empty(rgb.shape, rgb.dtype), 0
            for strip in blending.restored_strips(partial(self._tile, strength), rgb, layout):
                out[top : top + len(strip)], top = strip, top + len(strip)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            raise too_large(frame) from error
        return placed_like(out, frame)

    def _tile(self, strength: float, rgb: Pixels) -> Pixels:
        height, width, _ = rgb.shape
        padding = (0, 0), (0, -height % self.multiple), (0, -width % self.multiple)
        planes = np.pad(rgb.transpose(2, 0, 1), padding, "reflect")
        result = finite(self.graph(in_floats(planes)[None], compute_threads()))
        return np.dstack(list(finished(result[0], planes, strength)[:, :height, :width]))


def strategy_of(graphs: Sequence[Graph], budget: float) -> Strategy:
    """The graphs in order, each in the way that it states."""
    parts = [
        GraphMaps(graph) if graph.facts["strategy"] == "maps" else GraphTiles(graph, budget)
        for graph in graphs
    ]
    return parts[0] if len(parts) == 1 else InTurn(parts)
