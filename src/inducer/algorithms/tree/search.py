"""The best split of a node among columns."""

import numpy as np

from inducer._jit import Floats2, Ints, inline, subroutine, unsigned
from inducer.algorithms.chance import draw, draw_below
from inducer.algorithms.tree.categories import count_levels, split_by_level, split_in_two
from inducer.algorithms.tree.columns import Columns, gather_codes
from inducer.algorithms.tree.splits import Split, is_nearly_empty, no_split, split_at_random, split_number, split_sparse
from inducer.algorithms.tree.summary import TIE, Summary, x_log_x
from inducer.algorithms.tree.workspace import GAIN_RATIO, Rules, Sample, Scratch


@subroutine
def search_columns(
    columns: Columns,
    sample: Sample,
    node: Summary,
    rules: Rules,
    scratch: Scratch,
    candidates: Ints,
    seed: int,
) -> Split:
    """The split of greatest gain among `candidates`; the first of equals wins.

    Where columns are drawn, `candidates` is shuffled in place, and drawing goes on until some column can split.
    Under gain ratio, scratch.found gets each column's gain and split information for `best_ratio`.
    """
    rows, best = sample.rows[node.start : node.end], no_split(-np.inf)
    drawn, by_ratio = rules.sampled or rules.max_columns < len(candidates), rules.criterion == GAIN_RATIO
    if by_ratio:
        for column in candidates:
            scratch.found[column, 0] = -1
    for place in range(len(rows) if columns.n_sparse_rows else 0):
        scratch.places[rows[place]] = place
    for turn in range(len(candidates)):
        if turn >= rules.max_columns and best.column >= 0:
            break
        if drawn:
            other = unsigned(turn + draw_below(seed, turn, len(candidates) - turn))
            candidates[turn], candidates[other] = candidates[other], candidates[turn]
        column, bar = candidates[turn], -np.inf if by_ratio else best.bar
        n_levels, n_codes = columns.n_levels[unsigned(column)], columns.n_codes[unsigned(column)]
        if rules.random_cuts:
            split = split_at_random(columns, sample, node, rules, scratch, column, column_seed(seed, column), bar)
        elif is_nearly_empty(columns, column, len(rows)):
            split = split_sparse(columns, sample, node, rules, scratch, column, bar)
        else:
            gather_codes(columns, column, rows, scratch.keys)
            if n_levels == 0:
                split = split_number(sample, node, rules, scratch, column, n_codes, bar)
            else:
                used = scratch.used[: count_levels(sample, node, scratch, n_codes)]
                if len(used) < 2:
                    continue
                if rules.multiway:
                    split = split_by_level(node, scratch, used, column, n_levels, bar)
                else:
                    split = split_in_two(sample, node, rules, scratch, used, column, column_seed(seed, column), bar)
        if split.column < 0:
            continue
        best = split
        if by_ratio:
            scratch.found[column, 0] = max(split.gain, 0.0)
            if not (rules.multiway and n_levels):
                scratch.found[column, 1] = binary_information(scratch, node.weight, split.left)
        elif best.bar >= node.impurity:  # nothing beats pure children
            break
    return best


@inline
def column_seed(seed: int, column: int) -> int:
    return draw(seed, -2 - column)


@inline
def binary_information(scratch: Scratch, weight: float, left: float) -> float:
    return x_log_x(scratch.x_log_x, weight) - x_log_x(scratch.x_log_x, left) - x_log_x(scratch.x_log_x, weight - left)


@inline
def best_ratio(found: Floats2, slack: float) -> int:
    """Quinlan's choice: the highest gain ratio among the columns whose gain is within `slack` of average or above."""
    total, count = 0.0, 0
    for column in range(len(found)):
        if found[column, 0] >= 0:
            total, count = total + found[column, 0], count + 1
    best, bar = -1, -1.0
    for column in range(len(found)):
        gain = found[column, 0]
        if gain >= 0 and gain >= total / count - slack and gain > bar * found[column, 1]:
            best, bar = column, gain / found[column, 1] + 100 * TIE
    return best
