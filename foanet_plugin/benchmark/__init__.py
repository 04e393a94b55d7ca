"""Speed, as ratios between things that are timed in turn in one run."""

from foanet_plugin.benchmark.suites import run_suites
from foanet_plugin.benchmark.timing import Bench, describe_machine

__all__ = ["Bench", "describe_machine", "run_suites"]
