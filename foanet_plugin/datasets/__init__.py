"""Data sets: where pairs come from, how they are packed, and how samples are drawn."""

from foanet_plugin.datasets.degradations.blur import MotionBlur
from foanet_plugin.datasets.degradations.haze import ITSHaze, VariedHaze
from foanet_plugin.datasets.degradations.sky import RandomSky
from foanet_plugin.datasets.pairs import ImageFile, Pair, PairSource
from foanet_plugin.datasets.sources.folders import FolderPairs, TwoFolders
from foanet_plugin.datasets.sources.foreign import LmdbPairs
from foanet_plugin.datasets.sources.photographs import Mixture, Photographs
from foanet_plugin.datasets.sources.sid import SIDArrays, SIDRaw
from foanet_plugin.datasets.transforms import RandomFlip, RandomTone, RandomView

__all__ = [
    "FolderPairs",
    "ITSHaze",
    "ImageFile",
    "LmdbPairs",
    "Mixture",
    "MotionBlur",
    "Pair",
    "PairSource",
    "Photographs",
    "RandomFlip",
    "RandomSky",
    "RandomTone",
    "RandomView",
    "SIDArrays",
    "SIDRaw",
    "TwoFolders",
    "VariedHaze",
]
