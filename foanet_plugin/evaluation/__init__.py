"""Scoring whole data sets."""

from foanet_plugin.evaluation.results import Results, Row
from foanet_plugin.evaluation.scoring import pairs_to_score, score_files

__all__ = ["Results", "Row", "pairs_to_score", "score_files"]
