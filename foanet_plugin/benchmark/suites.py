"""The benchmark's suites, by name."""

from collections.abc import Iterator, Sequence

from foanet_plugin.benchmark import commands, forward, peers, reading
from foanet_plugin.benchmark.timing import Bench, Ratio


def run_suites(bench: Bench, names: Sequence[str]) -> Iterator[Ratio]:
    """Check that the fast path is right on this device, and then time it."""
    forward.check_agreement(bench)
    suites = dict(
        model=forward.usual_sizes,
        large=forward.large_sizes,
        scaling=forward.scaling,
        peers=peers.against_peers,
        shipped=forward.shipped_models,
        data=reading.reading_and_scoring,
        commands=commands.whole_commands,
    )
    for name in names:
        yield from suites[name](bench)
