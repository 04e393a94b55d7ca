"""Networks as ONNX: whole files for other runtimes, and the graphs that run the shipped models."""

from foanet_plugin.export.deploying import export_onnx

__all__ = ["export_onnx"]
