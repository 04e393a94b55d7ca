"""Pairs of image files, in the layouts that data sets are published in."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from foanet_plugin import files
from foanet_plugin.datasets import scenes
from foanet_plugin.datasets.pairs import ImageFile, Pair, PairSource
from foanet_plugin.datasets.sources import matching
from foanet_plugin.datasets.sources.locating import Names, as_list, locate
from foanet_plugin.errors import DataError, examples
from foanet_plugin.media.formats import IMAGE_SUFFIXES
from foanet_plugin.registry import DATASETS


def pair_files(
    degraded: Mapping[str, Path], clean: Mapping[str, Path], scene: str | None = None
) -> list[Pair]:
    """Pair named files. A pair's scene is its clean image, or ``scene``'s match in that name."""
    places = (os.path.commonpath({p.parent for p in side.values()}) for side in (degraded, clean))
    where = "the images in {}, looking in {}".format(*places)
    images = {name: ImageFile(path) for name, path in clean.items()}
    pairs = []
    for name, partner in matching.match(degraded, clean, where).items():
        label = matching.scene_name(partner)
        if scene and (found := re.search(scene, label)):
            label = found[found.lastindex or 0]
        pairs.append(Pair(name, label, images[partner], ImageFile(degraded[name])))
    return pairs


@DATASETS.register_module()
class TwoFolders(PairSource):
    """A folder of degraded images and a folder of clean ones, relative to the data root."""

    def __init__(self, degraded: str, clean: str) -> None:
        self.degraded, self.clean = degraded, clean

    def pairs(self, data_root: Path) -> list[Pair]:
        degraded, clean = data_root / self.degraded, data_root / self.clean
        if degraded.resolve() == clean.resolve():
            raise DataError(f"{degraded} is given as both sides. Name two different folders.")
        return pair_files(matching.images_in(degraded), matching.images_in(clean))


@DATASETS.register_module()
class FolderPairs(PairSource):
    """A set whose two sides are told apart by a word: a folder's name, or the end of a file's.

    Args:
        folder: Where the set may be under the data root; see ``locate``.
        degraded: The words for the degraded side, such as ``hazy``.
        clean: The words for the clean side.
        sequences: Whether there are many folders of each side, one for each sequence.
        scene: A regular expression that picks the scene out of a clean image's name.
        only: Scenes to use, such as ``"41-45"``.
        exclude: Scenes to leave out.
        source: Where to get the set, for the error when it is missing.
    """

    def __init__(
        self,
        folder: Names,
        degraded: Names = ("hazy", "haze"),
        clean: Names = ("clear", "gt"),
        sequences: bool = False,
        scene: str | None = None,
        only: str | None = None,
        exclude: str | None = None,
        source: str = "",
    ) -> None:
        self.folder, self.degraded, self.clean = folder, degraded, clean
        self.sequences, self.scene, self.source = sequences, scene, source
        self.only, self.exclude = only, exclude

    def pairs(self, data_root: Path) -> list[Pair]:
        root = locate(data_root, self.folder, self.source)
        paths = files.walk(root, IMAGE_SUFFIXES)
        degraded, clean = (self._side(root, paths, words) for words in (self.degraded, self.clean))
        return scenes.select(pair_files(degraded, clean, self.scene), self.only, self.exclude)

    def _side(self, root: Path, paths: list[Path], names: Names) -> dict[str, Path]:
        words = [word.casefold() for word in as_list(names)]
        endings = tuple(f"_{word}" for word in words)
        entries, homes, depth = [], set(), len(root.parts)
        for path in paths:
            parts = path.parts[depth:]
            at = next((i for i, part in enumerate(parts[:-1]) if part.casefold() in words), None)
            if at is not None:
                homes.add(parts[: at + 1])
                entries.append((parts[:at] + parts[at + 1 :], path))
            elif path.stem.casefold().endswith(endings):
                homes.add(parts[:-1])
                entries.append((parts, path))
        if not entries:
            raise DataError(
                f"{root} has no images in a folder named {' or '.join(words)}, nor any whose "
                f"names end in {' or '.join(endings)}. {self.source} "
                "data/README.md shows the layouts."
            )
        if len(homes) > 1 and not self.sequences:
            listed = examples(root.joinpath(*home) for home in sorted(homes))
            raise DataError(f"more than one folder could be meant: {listed}. Keep only one.")
        return matching.by_name(entries)
