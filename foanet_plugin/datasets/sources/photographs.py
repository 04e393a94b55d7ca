"""Data sets made by degrading clean photographs, and mixtures of data sets."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from foanet_plugin.datasets import scenes
from foanet_plugin.datasets.degradations.composing import chained
from foanet_plugin.datasets.pairs import ImageFile, Pair, PairSource
from foanet_plugin.datasets.sources import matching
from foanet_plugin.datasets.sources.locating import Names, locate
from foanet_plugin.errors import DataError, examples
from foanet_plugin.registry import DATASETS, TRANSFORMS


@DATASETS.register_module()
class Photographs(PairSource):
    """Clean photographs, degraded afresh for each training sample and by seed for scoring.

    Args:
        folder: Where the photographs may be under the data root; see ``locate``.
        degradation: Config of a registered degradation.
        depth_folder: Depth maps with the photographs' names, brighter being farther. In a
            colour map, red is depth and green marks the sky.
        border: Pixels to cut from each side.
        copies: Pairs for each photograph.
        scene_size: How many photographs with consecutive numbers count as one scene.
        only: Photographs to use, such as ``"0-1389"``.
        exclude: Photographs to leave out.
        source: Where to get them, for the error when they are missing.
    """

    def __init__(
        self,
        folder: Names,
        degradation: Mapping[str, Any],
        depth_folder: Names | None = None,
        border: int = 0,
        copies: int = 1,
        scene_size: int = 1,
        only: str | None = None,
        exclude: str | None = None,
        source: str = "",
    ) -> None:
        self.folder, self.depth_folder, self.source = folder, depth_folder, source
        self.degradation = TRANSFORMS.build(degradation)
        self.border, self.copies, self.scene_size = border, copies, scene_size
        self.only, self.exclude = only, exclude

    def pairs(self, data_root: Path) -> list[Pair]:
        photographs = matching.images_in(locate(data_root, self.folder, self.source))
        pairs = [
            Pair(name, name, ImageFile(path, self.border), degradation=self.degradation)
            for name, path in photographs.items()
        ]
        pairs = scenes.select(pairs, self.only, self.exclude)
        if self.depth_folder:
            folder = locate(data_root, self.depth_folder, self.source)
            maps = matching.images_in(folder)
            if missing := [pair.clean for pair in pairs if pair.name not in maps]:
                raise DataError(f"{folder} has no depth map for {examples(missing)}. Add them.")
            pairs = [replace(p, depth=ImageFile(maps[p.name], self.border)) for p in pairs]
        return [
            replace(pair, name=f"{pair.name}_{copy + 1}", scene=self._scene(pair.name))
            for pair in pairs
            for copy in range(self.copies)
        ]

    def _scene(self, name: str) -> str:
        return str(int(name) - int(name) % self.scene_size) if name.isdecimal() else name


@DATASETS.register_module()
class Mixture(PairSource):
    """Several data sets as one.

    Args:
        datasets: Configs by name; None removes one.
        repeats: How often a named set's pairs are listed, to weight it. The default is once.
        degradation: Config of a degradation that follows each pair's own, real pairs included.
    """

    def __init__(
        self,
        datasets: Mapping[str, Mapping[str, Any] | None],
        repeats: Mapping[str, int] | None = None,
        degradation: Mapping[str, Any] | None = None,
    ) -> None:
        self.degradation = TRANSFORMS.build(degradation) if degradation else None
        self.datasets = {name: DATASETS.build(cfg) for name, cfg in datasets.items() if cfg}
        self.repeats = repeats or {}
        if unknown := set(self.repeats) - set(datasets):
            raise ValueError(f"repeats names {examples(unknown)}, which datasets does not")

    def pairs(self, data_root: Path) -> list[Pair]:
        return [
            replace(pair, name=f"{name}/{repeat + 1}/{pair.name}", scene=f"{name}/{pair.scene}")
            for name, dataset in self.datasets.items()
            for pair in map(self._degraded, dataset.pairs(data_root))
            for repeat in range(self.repeats.get(name, 1))
        ]

    def _degraded(self, pair: Pair) -> Pair:
        return replace(pair, degradation=chained(pair.degradation, self.degradation))
