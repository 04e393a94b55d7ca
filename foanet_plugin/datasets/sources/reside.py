"""RESIDE's training sets, whose several downloads nest their folders differently."""

from copy import copy
from pathlib import Path

from foanet_plugin.datasets.pairs import Pair
from foanet_plugin.datasets.sources.folders import FolderPairs
from foanet_plugin.datasets.sources.locating import as_list, locate
from foanet_plugin.errors import DataError
from foanet_plugin.registry import DATASETS


@DATASETS.register_module()
class RESIDEPairs(FolderPairs):
    """``FolderPairs`` for which, of two folders such as ITS and ITS/train, the inner is meant."""

    def pairs(self, data_root: Path) -> list[Pair]:
        names, narrowed = as_list(self.folder), copy(self)
        outer = {Path(name).parent for name in names if _is_there(data_root, name)}
        narrowed.folder = [name for name in names if Path(name) not in outer]
        # OTS names the hazy side, but also a doubled top folder, which holds the clean side too.
        return [p for p in FolderPairs.pairs(narrowed, data_root) if p.degraded != p.clean]


def _is_there(data_root: Path, name: str) -> bool:
    try:
        return bool(locate(data_root, name))
    except DataError:
        return False
