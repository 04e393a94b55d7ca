"""A page in the browser that restores a dropped photo. It serves this computer only."""

from foanet_plugin.ui.serving import serve

__all__ = ["serve"]
