"""FOANet image restoration, as an MMEngine plugin.

``Restorer`` is imported on first use, so that the command line starts without PyTorch.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foanet_plugin.inference import Restorer

__version__ = "0.1.0"
__all__ = ["Restorer", "__version__"]


def __getattr__(name: str) -> Any:
    if name == "Restorer":
        from foanet_plugin.inference import Restorer

        return Restorer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
