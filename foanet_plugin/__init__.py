"""FOANet image restoration, as an MMEngine plugin.

``Restorer`` is imported on first use, so that the command line starts without PyTorch.
"""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foanet_plugin.inference import Restorer

__version__ = "0.1.0"
__all__ = ["Restorer", "__version__"]

# ONNX Runtime would report each use to its makers. It reads this when it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    if name == "Restorer":
        from foanet_plugin.inference import Restorer

        return Restorer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
