"""Loads a config, applies the command line's options, and refuses mistakes."""

from foanet_plugin.config.loading import load_config, shipped_configs
from foanet_plugin.config.options import apply_options

__all__ = ["apply_options", "load_config", "shipped_configs"]
