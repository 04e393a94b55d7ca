"""Training and testing on MMEngine. Importing this package registers its components."""

from foanet_plugin.engine.checkpoint_hook import SafeCheckpointHook
from foanet_plugin.engine.model import RestorationModel
from foanet_plugin.engine.progress_hook import ProgressHook
from foanet_plugin.engine.soap import SOAP

__all__ = ["SOAP", "ProgressHook", "RestorationModel", "SafeCheckpointHook"]
