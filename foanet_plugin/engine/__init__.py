"""The parts that MMEngine's own Runner trains and tests with. Importing this registers them."""

from foanet_plugin.engine.eval_loops import MultiTestLoop, MultiValLoop
from foanet_plugin.engine.hooks.checkpoint import SafeCheckpointHook
from foanet_plugin.engine.hooks.info import RunInfoHook
from foanet_plugin.engine.hooks.preflight import PreflightHook
from foanet_plugin.engine.hooks.progress import ProgressHook
from foanet_plugin.engine.hooks.resume import ResumeHook
from foanet_plugin.engine.hooks.strip import StripHook
from foanet_plugin.engine.model import RestorationModel
from foanet_plugin.engine.optim_wrapper import SafeOptimWrapper
from foanet_plugin.engine.order import StreamSampler
from foanet_plugin.engine.prediction import Prediction
from foanet_plugin.engine.preprocessor import PairPreprocessor
from foanet_plugin.engine.replay import ReplayPreprocessor
from foanet_plugin.engine.soap import SOAP
from foanet_plugin.engine.train_loop import ExactTrainLoop

__all__ = [
    "SOAP",
    "ExactTrainLoop",
    "MultiTestLoop",
    "MultiValLoop",
    "PairPreprocessor",
    "Prediction",
    "PreflightHook",
    "ProgressHook",
    "ReplayPreprocessor",
    "RestorationModel",
    "ResumeHook",
    "RunInfoHook",
    "SafeCheckpointHook",
    "SafeOptimWrapper",
    "StreamSampler",
    "StripHook",
]
