"""The test sets of a comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from foanet_plugin.config import apply_options, load_config, schema
from foanet_plugin.datasets.pairs import Pair
from foanet_plugin.engine.feeding import with_folders
from foanet_plugin.engine.testing import metric_lists
from foanet_plugin.errors import ConfigError
from foanet_plugin.evaluation import pairs_to_score
from foanet_plugin.metrics.protocol import WITHOUT_CLEAN, Choices, Protocol
from foanet_plugin.registry import DATASETS


@dataclass(frozen=True, eq=False)
class ComparedSet:
    """Pairs, how they are scored, and ``recipe``: the settings behind both, as text."""

    name: str
    pairs: list[Pair]
    protocol: Protocol
    recipe: str
    has_clean: bool = True


def load_sets(
    name: str | None, source: str, data_root: str | None, options: Sequence[str], choices: Choices
) -> Iterator[ComparedSet]:
    """A config's test sets, or one folder of images that have no ground truth."""
    if (path := Path(source)).is_dir():
        metrics = choices.applied_to(WITHOUT_CLEAN)
        protocol = Protocol(x for x in Protocol.of(metrics).metrics if not x.needs_clean)
        pairs = pairs_to_score(path, None)
        yield ComparedSet(name or path.resolve().name, pairs, protocol, repr(metrics), False)
        return
    settings = load_config(source)
    apply_options(settings, options)
    settings["data_root"] = data_root or settings["data_root"]
    schema.check(settings, schema.FOR_TESTING)
    loaders = schema.as_list(settings["test_dataloader"])
    evaluators = metric_lists(settings["test_evaluator"])
    if len(evaluators) not in (1, len(loaders)):
        raise ConfigError(f"{source} needs one test_evaluator, or one for each test_dataloader.")
    for index, loader in enumerate(loaders):
        dataset = DATASETS.build(cfg := with_folders(loader, settings)["dataset"])
        if not getattr(dataset, "pairs", None):
            raise ConfigError(f"{source} has no test pairs. Test on a ScoringSet that has pairs.")
        label = name or cfg.get("name") or path.stem
        if len(loaders) > 1:
            label = f"{name} " * bool(name) + (cfg.get("name") or f"set{index + 1}")
        metrics = choices.applied_to(evaluators[index % len(evaluators)])
        yield ComparedSet(label, dataset.pairs, Protocol.of(metrics), repr([cfg["pairs"], metrics]))
