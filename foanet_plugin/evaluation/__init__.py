"""Scoring whole data sets."""

from foanet_plugin.evaluation.results import Results, Row
from foanet_plugin.evaluation.scoring import score_files, score_restorer

__all__ = ["Results", "Row", "score_files", "score_restorer"]
