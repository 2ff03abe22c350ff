"""Figures of estimators. Each function draws on the matplotlib axes `ax`, or on new ones, and returns them."""

from inducer.plot.boundaries import decision_boundary
from inducer.plot.curves import learning_curve, loss_curve, timing_curve, validation_curve
from inducer.plot.margins import margin_distribution

__all__ = [
    "decision_boundary",
    "learning_curve",
    "loss_curve",
    "margin_distribution",
    "timing_curve",
    "validation_curve",
]
