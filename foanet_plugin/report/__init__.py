"""A self-contained HTML page of scores and the worst images."""

from foanet_plugin.report.page import write_report

__all__ = ["write_report"]
