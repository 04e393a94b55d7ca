"""Networks and their parts: ``N x 3 x H x W`` RGB in [0, 1] goes in, and the same comes out."""

from foanet_plugin.networks.cascade import Cascade
from foanet_plugin.networks.dark_channel import DarkChannelPrior
from foanet_plugin.networks.exposure import ExposureHead
from foanet_plugin.networks.feb import FEB
from foanet_plugin.networks.filters import Factors, Window
from foanet_plugin.networks.foa import FOA
from foanet_plugin.networks.foanet import FOANet
from foanet_plugin.networks.heads import AirlightHead, Haze, VeilHead
from foanet_plugin.networks.multiscale import MultiScaleFOANet
from foanet_plugin.networks.operations import AveragePool, MaxPool, SeparableConv
from foanet_plugin.networks.pretrained import MobileNetFeatures
from foanet_plugin.networks.realtime import RealTimeFOANet
from foanet_plugin.networks.staged import StagedNetwork, Trace
from foanet_plugin.networks.view import RangeViewer, RelativeViewer, View

__all__ = [
    "FEB",
    "FOA",
    "AirlightHead",
    "AveragePool",
    "Cascade",
    "DarkChannelPrior",
    "ExposureHead",
    "FOANet",
    "Factors",
    "Haze",
    "MaxPool",
    "MobileNetFeatures",
    "MultiScaleFOANet",
    "RangeViewer",
    "RealTimeFOANet",
    "RelativeViewer",
    "SeparableConv",
    "StagedNetwork",
    "Trace",
    "VeilHead",
    "View",
    "Window",
]
