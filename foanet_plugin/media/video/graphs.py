"""FFmpeg's filters, which reach what PyAV's own calls do not."""

from fractions import Fraction
from typing import Any

import av


class Filters:
    """A chain of filters, each as ``name=arguments``, for frames of one size and format."""

    def __init__(self, *chain: str) -> None:
        self.chain = chain
        self._graph: Any = None

    def __call__(self, frame: Any) -> Any:
        """The filtered frame, or None if it was dropped."""
        if self._graph is None:
            graph = self._graph = av.filter.Graph()
            graph.threads = 1
            source = graph.add_buffer(
                width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
            )
            nodes = [graph.add(*link.split("=", 1)) for link in self.chain]
            graph.link_nodes(source, *nodes, graph.add("buffersink")).configure()
        self._graph.push(frame)
        try:
            return self._graph.pull()
        except BlockingIOError:
            return None
