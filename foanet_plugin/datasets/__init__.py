"""Data sets: where pairs come from, how they are packed, and how samples are drawn."""

from foanet_plugin.datasets.degradations.blanks import Blank, SpareBlanks
from foanet_plugin.datasets.degradations.blur import CameraBlur, MotionBlur, Softening
from foanet_plugin.datasets.degradations.camera import JPEG, Grading, Turn
from foanet_plugin.datasets.degradations.composing import Chain, OneOf, Unchanged
from foanet_plugin.datasets.degradations.darkness import Darkness
from foanet_plugin.datasets.degradations.haze import ITSHaze, VariedHaze
from foanet_plugin.datasets.degradations.noise import CameraNoise
from foanet_plugin.datasets.degradations.overlays import Borders, Caption, Foreground
from foanet_plugin.datasets.degradations.sky import RandomSky
from foanet_plugin.datasets.degradations.smoke import Drift, Smoke, Thinning
from foanet_plugin.datasets.degradations.weather import AerialHaze, Fog, NightFog
from foanet_plugin.datasets.framing import ViewOrCrop
from foanet_plugin.datasets.pairs import ImageFile, Pair, PairDegradation, PairSource
from foanet_plugin.datasets.sources.folders import FolderPairs, TwoFolders
from foanet_plugin.datasets.sources.foreign import LmdbPairs
from foanet_plugin.datasets.sources.photographs import Mixture, Photographs
from foanet_plugin.datasets.sources.sid import SIDArrays, SIDRaw
from foanet_plugin.datasets.sources.unpaired import HazyPhotographs
from foanet_plugin.datasets.transforms import RandomFlip, RandomTone, RandomView

__all__ = [
    "JPEG",
    "AerialHaze",
    "Blank",
    "Borders",
    "CameraBlur",
    "CameraNoise",
    "Caption",
    "Chain",
    "Darkness",
    "Drift",
    "Fog",
    "FolderPairs",
    "Foreground",
    "Grading",
    "HazyPhotographs",
    "ITSHaze",
    "ImageFile",
    "LmdbPairs",
    "Mixture",
    "MotionBlur",
    "NightFog",
    "OneOf",
    "Pair",
    "PairDegradation",
    "PairSource",
    "Photographs",
    "RandomFlip",
    "RandomSky",
    "RandomTone",
    "RandomView",
    "SIDArrays",
    "SIDRaw",
    "Smoke",
    "Softening",
    "SpareBlanks",
    "Thinning",
    "Turn",
    "TwoFolders",
    "Unchanged",
    "VariedHaze",
    "ViewOrCrop",
]
