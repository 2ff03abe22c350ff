"""Cutting numbers into ranges, for the learners that take only categories."""

from inducer._jit import Floats, Ints, Matrix
from inducer.algorithms.boosting.bins import MOST_BINS, find_edges

MOST_RANGES = MOST_BINS - 1


def cut_points(X: Matrix, n_levels: Ints, weights: Floats, n_ranges: int, n_threads: int = 1) -> list[Floats]:
    """For each number, the upper ends of all but the last of its ranges of about equal weight. None for a category.

    A value too common for one range, as zero often is, gets one to itself.
    """
    edges = find_edges(X, n_levels, weights, min(n_ranges, MOST_RANGES), n_threads)
    return [upper[1 : 1 if levels else count - 1].copy() for upper, count, levels in zip(*edges, strict=True)]
