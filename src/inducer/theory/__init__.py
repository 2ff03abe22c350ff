"""Computational learning theory: what a finite sample can promise. Nothing here loads scikit-learn or Numba."""

from inducer.theory.bounds import description_bound, holdout_bound, holdout_size
from inducer.theory.checks import SearchTooLarge
from inducer.theory.classes import (
    BooleanFunctions,
    Boxes,
    Circles,
    Conjunctions,
    ConvexPolygons,
    HalfSpaces,
    HypothesisClass,
    Intervals,
    Thresholds,
)
from inducer.theory.concepts import CandidateElimination, FindS
from inducer.theory.conjunctions import Conjunction, teaching_sequence
from inducer.theory.finite import (
    InconsistentData,
    best_query,
    epsilon_exhausted,
    halving,
    hardest_distribution,
    version_space,
    weighted_majority,
)
from inducer.theory.samples import AgnosticBound, HausslerBound, VCBound, agnostic_samples, haussler_samples, vc_samples
from inducer.theory.shattering import shatters, vc_dimension

__all__ = [
    "AgnosticBound",
    "BooleanFunctions",
    "Boxes",
    "CandidateElimination",
    "Circles",
    "Conjunction",
    "Conjunctions",
    "ConvexPolygons",
    "FindS",
    "HalfSpaces",
    "HausslerBound",
    "HypothesisClass",
    "InconsistentData",
    "Intervals",
    "SearchTooLarge",
    "Thresholds",
    "VCBound",
    "agnostic_samples",
    "best_query",
    "description_bound",
    "epsilon_exhausted",
    "halving",
    "hardest_distribution",
    "haussler_samples",
    "holdout_bound",
    "holdout_size",
    "shatters",
    "teaching_sequence",
    "vc_dimension",
    "vc_samples",
    "version_space",
    "weighted_majority",
]
