"""The losses, and the objective that joins them to a network."""

from foanet_plugin.losses import perceptual
from foanet_plugin.losses.objective import InputLoss, Objective, StageLoss
from foanet_plugin.losses.terms import (
    CharbonnierLoss,
    ContrastLoss,
    CurriculumLoss,
    FFTLoss,
    GradientLoss,
    L1Loss,
    MSELoss,
    PSNRLoss,
    SSIMLoss,
)

__all__ = [
    "CharbonnierLoss",
    "ContrastLoss",
    "CurriculumLoss",
    "FFTLoss",
    "GradientLoss",
    "InputLoss",
    "L1Loss",
    "MSELoss",
    "Objective",
    "PSNRLoss",
    "SSIMLoss",
    "StageLoss",
    "perceptual",
]
