"""Weight files, ours and others', and the models that ship with the package."""

from foanet_plugin.shipping import shipped
from foanet_plugin.weights.description import describe
from foanet_plugin.weights.stored import Weights, read_weights, write_weights

__all__ = ["Weights", "describe", "read_weights", "shipped", "write_weights"]
