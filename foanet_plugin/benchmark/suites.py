"""The benchmark's suites, by name."""

from collections.abc import Iterator, Sequence

from foanet_plugin.benchmark import commands, data, models, peers
from foanet_plugin.benchmark.timing import Bench, Ratio


def run_suites(bench: Bench, names: Sequence[str]) -> Iterator[Ratio]:
    """Check that the fast path is right on this device, and then time it."""
    models.check_agreement(bench)
    suites = dict(
        model=models.usual_sizes,
        large=models.large_sizes,
        scaling=models.scaling,
        peers=peers.against_peers,
        data=data.reading_and_scoring,
        commands=commands.whole_commands,
    )
    for name in names:
        yield from suites[name](bench)
