"""Restoring images. Validation, tests, the command line and Python callers share this one path."""

from foanet_plugin.inference.restorer import Restorer, Stages
from foanet_plugin.inference.steadying import Steadier

__all__ = ["Restorer", "Stages", "Steadier"]
