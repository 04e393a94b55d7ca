"""Puts a video's packets on one clock that never jumps."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from foanet_plugin.media.containers import Container
from foanet_plugin.media.video.demuxing import Source, fraction

# A step of the clock beyond these seconds is a join between two recordings.
_BACK, _FORWARD = 0.1, 10
# A track that goes on for these seconds after another's jump has not jumped with it.
_PATIENCE = 2


class Timeline:
    """Moves the start to the container's own, and closes the jumps in joined recordings.

    All tracks move by the same ``offset``, in seconds, so they stay in step.
    """

    def __init__(self, source: Source, container: Container) -> None:
        self.source = source
        # Within a family the times stay, unless the muxer needs more time before the first frame.
        native = source.family == container.family != "mpeg"
        same_clock = native and source.start >= container.lead / 2
        self.offset = 0.0 if same_clock else container.lead - float(source.start)
        self.start = float(source.start) + self.offset
        self._ticks = [float(fraction(stream.time_base)) for stream in source.reader.streams]
        self._steady = {stream.index for stream in source.pictures + source.sounds}
        self._ends: dict[int, float] = {}

    def __iter__(self) -> Iterator[Any]:
        packets = self.source.whole()
        for packet in packets:
            if self._jumps(packet):
                yield from self._join(chain([packet], packets))
            else:
                yield self._moved(packet)

    def _time(self, packet: Any) -> float:
        return packet.dts * self._ticks[packet.stream_index] + self.offset

    def _jumps(self, packet: Any) -> bool:
        end = self._ends.get(packet.stream_index)
        if end is None or packet.dts is None:
            return False
        step = self._time(packet) - end
        length = (packet.duration or 0) * self._ticks[packet.stream_index]
        return not -_BACK - length < step < _FORWARD

    def _join(self, packets: Iterator[Any]) -> Iterator[Any]:
        """Hold back the next recording until each track has reached it, then move it into place."""
        held: list[Any] = []
        firsts: dict[int, float] = {}
        before, alone = dict(self._ends), False
        for packet in packets:
            index = packet.stream_index
            if index not in firsts and self._jumps(packet):
                firsts[index] = self._time(packet)
            if index in before and index not in firsts:
                yield self._moved(packet)
                alone = self._ends[index] - before[index] > _PATIENCE
            else:
                held.append(packet)
            timed = index in firsts and packet.dts is not None
            waited = timed and abs(self._time(packet) - firsts[index]) > 2 * _PATIENCE
            if alone or waited or len(firsts) == len(before):
                break
        # A track that comes back after a silence has not jumped either.
        now = max(self._ends.values())
        if not alone and any(
            first < self._ends[index] or first > now + _FORWARD for index, first in firsts.items()
        ):
            self.offset += max(self._ends[index] - first for index, first in firsts.items())
        yield from map(self._moved, held)

    def _moved(self, packet: Any) -> Any:
        index, tick = packet.stream_index, self._ticks[packet.stream_index]
        shift = self.offset
        if self.source.is_clocked and packet.dts is not None:
            time = self._time(packet)
            if index in self._steady:
                self._ends[index] = time + (packet.duration or 0) * tick
            elif abs(time - (now := max(self._ends.values(), default=self.start))) > _FORWARD:
                shift += now - time  # Subtitles and data can run ahead into the next recording.
        if shift and tick:
            ticks = round(shift / tick)
            packet.pts = None if packet.pts is None else packet.pts + ticks
            packet.dts = None if packet.dts is None else packet.dts + ticks
        return packet
