"""A node's rows, summed up and readied for the search."""

from typing import Any, NamedTuple

import numpy as np

from inducer._jit import Floats, inline, kernel, subroutine, unsigned
from inducer._simd import load, splat, store, total
from inducer.algorithms.tree.workspace import VARIANCE, Rules, Sample, Scratch

# Sums taken in another order round differently. Gains this close, as a share of the impurity, are a tie.
TIE = 1e-11
# A side's weight is found by subtraction, so below this share of the node it is only rounding.
_LIGHTEST = 1e-10


class Summary(NamedTuple):
    """Weight and impurity are totals over the node's rows. Entropy is in bits."""

    start: int
    end: int
    weight: float
    impurity: float
    mean: float
    n_classes: int  # those present; 0 where `pairs` hold deviations, as for a number or for two classes under Gini
    scale: float  # turns squared deviations into the criterion's units
    min_leaf: float


@inline
def x_log_x(table: Floats, x: float) -> float:
    whole = int(min(max(x, 0.0), len(table) - 1.0))
    return table[unsigned(whole)] if whole >= x else x * np.log2(x)


@kernel
def summary_fields(sample: Sample, start: int, end: int, rules: Rules, scratch: Scratch) -> tuple[Any, ...]:
    """`summarise`, for Python."""
    return summarise(sample, start, end, rules, scratch)[:]


@subroutine
def summarise(sample: Sample, start: int, end: int, rules: Rules, scratch: Scratch) -> Summary:
    """Fill the deviations or labels of positions start to end, and the scratch's class weights and totals."""
    rows, pairs, labels = sample.rows[start:end], sample.pairs[start:end], sample.labels[start:end]
    two_classes = rules.n_classes == 2 and rules.criterion == VARIANCE
    # Deviations from the first target are exact, so 1e9 and 1e9 + 1 differ as much as 0 and 1.
    origin = 0.0 if rules.n_classes else sample.targets[rows[0]]
    weight, amount = 0.0, 0.0
    if rules.n_classes == 0 or two_classes:
        for i in range(len(rows)):
            pairs[i, 1] = sample.targets[rows[i]] - origin
            weight += pairs[i, 0]
            amount += pairs[i, 0] * pairs[i, 1]
        if two_classes:
            scratch.class_weights[0], scratch.class_weights[1] = weight - amount, amount
    else:
        n_present, weight, impurity = _count_classes(sample, start, end, rules, scratch)
        if n_present != 2 or rules.criterion != VARIANCE:
            return Summary(start, end, weight, impurity, 0.0, n_present, 1.0, max(rules.min_leaf, weight * _LIGHTEST))
        for i in range(len(rows)):
            pairs[i, 1] = labels[i]
        amount = scratch.totals[1]
    mean, squares = amount / weight, 0.0
    for i in range(len(rows)):
        deviation = pairs[i, 1] - mean
        pairs[i, 1] = pairs[i, 0] * deviation
        squares += pairs[i, 1] * deviation
    scale = 2.0 if rules.n_classes else 1.0
    return Summary(
        start, end, weight, scale * squares, origin + mean, 0, scale, max(rules.min_leaf, weight * _LIGHTEST)
    )


@subroutine
def _count_classes(sample: Sample, start: int, end: int, rules: Rules, scratch: Scratch) -> tuple[int, float, float]:
    """Number the classes present. Return how many there are, their weight and their impurity."""
    rows, pairs, labels = sample.rows[start:end], sample.pairs[start:end], sample.labels[start:end]
    class_weights, totals = scratch.class_weights, scratch.totals
    # Rows take turns among four copies of the sums, or each addition in a nearly pure node would wait for the last.
    copies, n_classes = scratch.table, len(class_weights)
    for cell in range(0, 4 * n_classes, 4):
        store(copies, cell, splat(0.0, 4))
    for i in range(len(rows)):
        labels[i] = label = int(sample.targets[rows[i]])
        copies[unsigned(4 * label + (i & 3))] += pairs[i, 0]
    for label in range(n_classes):
        class_weights[label] = total(load(copies, 4 * label, 4))
    n_present = 0
    for label in range(len(class_weights)):
        scratch.class_numbers[label], totals[unsigned(n_present)] = n_present, class_weights[label]
        n_present += class_weights[label] > 0
    if n_present == 1:
        return n_present, totals[0], 0.0
    for i in range(len(rows)):
        labels[i] = scratch.class_numbers[labels[i]]
    totals[n_present] = totals[n_present + 1] = totals[n_present + 2] = 0  # scans read whole vectors
    weight, purity = 0.0, 0.0
    for amount in totals[:n_present]:
        weight += amount
        purity += amount * amount if rules.criterion == VARIANCE else x_log_x(scratch.x_log_x, amount)
    impurity = weight - purity / weight if rules.criterion == VARIANCE else x_log_x(scratch.x_log_x, weight) - purity
    return n_present, weight, impurity
