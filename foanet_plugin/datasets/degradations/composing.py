"""Degradations made of others."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from foanet_plugin.datasets.pairs import Degradation, PairDegradation, Sample, degrade
from foanet_plugin.registry import TRANSFORMS

Parts = Mapping[str, Mapping[str, Any] | None]


def _built(parts: Parts, key: str) -> list[tuple[Degradation, float]]:
    """Each part, with the number under ``key`` in its config."""
    configs = [dict(cfg) for cfg in parts.values() if cfg]
    numbers = [cfg.pop(key, 1.0) for cfg in configs]
    if not numbers or min(numbers) < 0 or not max(numbers):
        raise ValueError(f"it needs at least one part, and each part's {key} is 0 or more")
    return list(zip(map(TRANSFORMS.build, configs), numbers, strict=True))


@dataclass
class _Steps(PairDegradation):
    steps: list[tuple[Degradation, float]]

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        for step, chance in self.steps:
            if rng.random() < chance:
                sample = degrade(step, sample, rng)
        return sample


def chained(first: Degradation | None, second: Degradation | None) -> Degradation | None:
    """One after the other."""
    return _Steps([(first, 1), (second, 1)]) if first and second else first or second


@TRANSFORMS.register_module()
class Chain(_Steps):
    """Applies ``steps`` in order: configs by name, each with an optional ``chance``."""

    def __init__(self, steps: Parts) -> None:
        super().__init__(_built(steps, "chance"))


@TRANSFORMS.register_module()
class OneOf(PairDegradation):
    """Applies one of ``choices``: configs by name, each with optional ``odds``."""

    def __init__(self, choices: Parts) -> None:
        self.choices, odds = zip(*_built(choices, "odds"), strict=True)
        self.shares = np.divide(odds, sum(odds))

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        return degrade(self.choices[rng.choice(len(self.choices), p=self.shares)], sample, rng)


@TRANSFORMS.register_module()
class Unchanged:
    """No degradation: teaches a model to leave good pictures alone."""

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Any:
        return sample["clean"]
