"""The best split of a node on a category: two subsets of its levels, or one child for each."""

import numpy as np

from inducer._jit import Uint32s, inline, subroutine, unsigned
from inducer.algorithms.casts import signed, truth
from inducer.algorithms.chance import draw_below
from inducer.algorithms.tree.scoring import Cut, bin_weight, multiway_gain, scan_bins
from inducer.algorithms.tree.sorting import FEW_ROWS_KEYS, INDEX, KEY_SHIFT, bin_stride, fill_bins, sort_keys
from inducer.algorithms.tree.splits import Split, binary_split, no_split
from inducer.algorithms.tree.summary import TIE, Summary
from inducer.algorithms.tree.workspace import VARIANCE, Rules, Sample, Scratch

_EVERY_SUBSET_LEVELS = 8
_ORDERING_CLASSES = 32  # each costs a scan of all the levels and classes
EVERY_BRANCH_LEVELS = 255  # beyond this, a multiway split has children only for the levels present


@subroutine
def count_levels(sample: Sample, node: Summary, scratch: Scratch, n_codes: int) -> int:
    """Sum the rows into one bin for each code in the keys. Fill scratch.used and .levels; return the bins in use."""
    count, n_bins = node.end - node.start, n_codes
    if n_codes <= 2 * count + 16:
        for code in range(n_codes):
            scratch.levels[code] = code
    else:
        n_bins, previous = 0, -1
        sort_keys(scratch, count, n_codes)
        for item in scratch.order[:count]:
            code = signed(item >> KEY_SHIFT)
            n_bins += code != previous
            scratch.levels[unsigned(n_bins - 1)], scratch.keys[item & INDEX], previous = code, n_bins - 1, code
    fill_bins(sample, node, scratch, n_bins)
    n_used = 0
    for at in range(n_bins):
        scratch.used[unsigned(n_used)] = at
        n_used += bin_weight(node, scratch, at) > 0
    return n_used


@subroutine
def split_in_two(
    sample: Sample, node: Summary, rules: Rules, scratch: Scratch, used: Uint32s, column: int, seed: int, bar: float
) -> Split:
    """Put the levels in order, and cut that order as if it were a number's.

    The order of mean target holds the best subset for a number or two classes (Breiman et al., 1984). With more
    classes, every subset of a few levels is tried, and otherwise the order of each common class's share.
    """
    every_subset = node.n_classes > 2 and len(used) <= _EVERY_SUBSET_LEVELS and not rules.sampled
    first, last = 0, 1
    if every_subset:
        first, last = 1, 1 << (len(used) - 1)
    elif node.n_classes > 2 and rules.sampled:
        first = signed(sample.labels[node.start + draw_below(seed, 0, node.end - node.start)])
        last = first + 1
    elif node.n_classes > 2:
        last = node.n_classes
    # Many levels fit noise: a sampled tree discounts the gain that they would have by chance.
    chance = node.impurity * (len(used) - 2) / (node.end - node.start - 1) if rules.sampled else 0.0
    best, bins = Cut(bar + chance, -1, 0.0, 0), scratch.bins[: len(used)]
    for attempt in range(first, last):
        if every_subset:
            for i in range(len(used)):
                scratch.keys[i] = (attempt >> i) & 1
        elif last - first > _ORDERING_CLASSES and _rank_of_class(node, scratch, attempt) >= _ORDERING_CLASSES:
            continue
        else:
            _key_by_mean(node, scratch, used, attempt if node.n_classes else 1)
            if last - first > 1 and rules.criterion != VARIANCE:
                _break_ties_by_class(node, scratch, used)
        sort_keys(scratch, len(used), FEW_ROWS_KEYS)
        for i in range(len(used)):
            bins[i] = used[scratch.order[i] & INDEX]
        cut = scan_bins(node, rules.criterion, scratch, bins, best.bar)
        if cut.last >= 0:
            best = cut
            for i in range(len(used)):
                scratch.branches[scratch.levels[bins[i]]] = i > cut.last
    split = binary_split(node, column, best, 0.0, False)
    return Split(split.column, split.bar - chance, split.gain, 0.0, split.missing_right, split.left, 0, 2)


@inline
def _rank_of_class(node: Summary, scratch: Scratch, label: int) -> int:
    """How many of the node's classes are heavier, or as heavy and earlier."""
    totals, rank = scratch.totals, 0
    for other in range(node.n_classes):
        rank += (totals[other] > totals[label]) | ((totals[other] == totals[label]) & (other < label))
    return rank


@inline
def _key_by_mean(node: Summary, scratch: Scratch, used: Uint32s, cell: int) -> None:
    """Key each bin by one of its cells over its weight. Rounding to 25 bits keeps equal means in a stable order."""
    means, low, high = scratch.spare_floats, np.inf, -np.inf
    for i in range(len(used)):
        means[i] = scratch.table[unsigned(used[i] * bin_stride(node) + cell)] / bin_weight(node, scratch, used[i])
        low, high = min(low, means[i]), max(high, means[i])
    scale = (FEW_ROWS_KEYS - 2) / max(high - low, 1e-6 * np.sqrt(node.impurity / node.weight))
    for i in range(len(used)):
        scratch.keys[i] = int((means[i] - low) * scale + 0.4)


@inline
def _break_ties_by_class(node: Summary, scratch: Scratch, used: Uint32s) -> None:
    """Entropy likes even cuts, which fall among the levels that lack the ordering class. Keep like ones together."""
    for i in range(len(used)):
        weights, commonest = scratch.table[used[i] * bin_stride(node) :], 0
        for label in range(node.n_classes):
            commonest = label if weights[label] > weights[commonest] else commonest
        scratch.keys[i] = scratch.keys[i] & -1024 | commonest & 1023


@subroutine
def split_by_level(node: Summary, scratch: Scratch, used: Uint32s, column: int, n_levels: int, bar: float) -> Split:
    """One child for each level, and a last one for missing values if the node has any."""
    gain, information = multiway_gain(node, scratch, used)
    for at in used:
        if bin_weight(node, scratch, at) < node.min_leaf:
            return no_split(bar)
    if not gain > bar:
        return no_split(bar)
    any_missing = signed(scratch.levels[used[0]] == 0)
    # In small nodes, empty leaves would be nearly all of the tree.
    every_level = n_levels <= min(EVERY_BRANCH_LEVELS, 8 * len(used))
    n_children = n_levels + any_missing if every_level else len(used)
    for i in range(len(used)):
        code = signed(scratch.levels[used[i]])
        scratch.branches[code] = n_children - 1 if code == 0 else code - 1 if every_level else i - any_missing
    scratch.found[column, 1] = information
    return Split(column, gain + TIE * node.impurity, gain, 0.0, truth(False), 0.0, 0, n_children)
