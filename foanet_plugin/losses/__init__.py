"""The paper's losses, and the objective that joins losses to a network."""

from foanet_plugin.losses.objective import Objective, StageLoss
from foanet_plugin.losses.terms import ContrastLoss, CurriculumLoss, GradientLoss, L1Loss, PSNRLoss

__all__ = [
    "ContrastLoss",
    "CurriculumLoss",
    "GradientLoss",
    "L1Loss",
    "Objective",
    "PSNRLoss",
    "StageLoss",
]
