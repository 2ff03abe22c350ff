"""Occam's bound for one tree: the shorter it is to write down, the less it can have overfitted.

The code below is fixed before any row is seen, and spells everything that a prediction depends on. Category levels
and class labels are learned from the rows, so each is written as the position of a row that holds it. Such rows are
then no evidence, and leave the count (sample compression).
"""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from inducer.algorithms.tree import nodes
from inducer.algorithms.tree.nodes import Trees
from inducer.estimators.base import Classifier
from inducer.estimators.tree import SingleTree
from inducer.guarantees.copies import copies_caveat
from inducer.guarantees.rows import NoGuarantee, dense_rows, distinct_rows, predicted_and_true
from inducer.guarantees.training import ASSUMES, TrainingBound, is_vacuous
from inducer.theory.bounds import description_bound
from inducer.theory.checks import check_fraction

_READING_BITS = 4  # A column as a number, a category or one of four parts of a date, in one of two spellings.
_FLOAT_DIGITS = 17


def occam_bound(model: Any, X: Any, y: Any, delta: float = 0.05) -> TrainingBound:
    """Bound a classification tree's true error from the rows that it learned from.

    It holds for all trees at once, so also for one that was pruned, tuned or picked on these same rows.

    >>> print(occam_bound(DecisionTreeClassifier(max_depth=3).fit(X, y), X, y))
    """
    delta = check_fraction("delta", delta)
    if not (isinstance(model, SingleTree) and isinstance(model, Classifier)):
        raise NoGuarantee(f"Occam's bound is for inducer's classification trees, not a {type(model).__name__}")
    predicted, truth = predicted_and_true(model, X, y)
    rows = distinct_rows(X, truth)
    caveat = copies_caveat(len(truth) - len(rows))
    predicted, truth, encoded = predicted[rows], truth[rows], dense_rows(model, X)[rows]
    code, errors = _describe(model, encoded, truth), int(np.sum((predicted != truth) | _are_blended(model, encoded)))
    n_left = len(truth) - code.rows_named
    bound = description_bound(errors, n_left, code.bits, delta) if errors < n_left else 1.0
    details = {"errors": errors, "n": len(truth), "bits": code.bits, "rows_named": code.rows_named}
    return TrainingBound("occam", bound, 1 - delta, is_vacuous(bound, len(model.classes_)), ASSUMES, details, caveat)


def whole_number_bits(number: int) -> int:
    """Elias's gamma code, for 0, 1, 2, ..."""
    return 2 * (number + 1).bit_length() - 1


def threshold_bits(cut: float) -> float:
    """A flag, then the float's 64 bits or its shortest decimal: sign, length, digits, and signed magnitude."""
    if not math.isfinite(cut):
        return 1 + 64
    decimal = Decimal(repr(cut)).normalize()
    digits = len(decimal.as_tuple().digits) * math.log2(10)
    return 1 + min(64, 1 + math.log2(_FLOAT_DIGITS) + digits + 1 + whole_number_bits(abs(decimal.adjusted())))


@dataclass
class _Code:
    n_rows: int
    bits: float = 0.0
    rows_named: int = 0

    def add_words(self, words: list[str], held_by_a_row: np.ndarray) -> None:
        """Their number, then for each a flag and a row's position, or its letters if it was only declared."""
        lengths = [len(word.encode(errors="replace")) for word in np.array(words, object)[~held_by_a_row]]
        n_named = len(words) - len(lengths)
        self.rows_named += n_named
        self.bits += whole_number_bits(len(words)) + len(words) + n_named * math.log2(self.n_rows)
        self.bits += sum(whole_number_bits(length) + 8 * length for length in lengths)


def _describe(model: Any, encoded: np.ndarray, truth: np.ndarray) -> _Code:
    """The labels, then the columns that are tested, then the nodes from the root down."""
    schema, tree, code = model.schema_, model.tree_, _Code(len(truth))
    code.add_words(list(map(str, model.classes_)), np.isin(model.classes_, truth))
    used = _tested_features(tree)
    code.bits += whole_number_bits(len(used)) + len(used) * (math.log2(len(schema.columns)) + _READING_BITS)
    for feature in used:
        if schema.columns[schema.features[feature].source].kind not in ("number", "category", "date"):
            raise NoGuarantee("the tree tests words, whose vocabulary the code does not pay for")
        if levels := list(schema.features[feature].levels):
            code.add_words(levels, np.isin(np.arange(len(levels)), encoded[:, feature]))
    code.bits += _tree_bits(tree, schema.n_levels.tolist(), len(used), len(model.classes_))
    return code


def _are_blended(model: Any, encoded: np.ndarray) -> np.ndarray:
    """C4.5 shares a row with a blank among the branches, by weights that the code omits. Such rows count as wrong."""
    takes_one_path = type(model)._outputs is SingleTree._outputs
    blending = [] if takes_one_path else _tested_features(model.tree_)
    return np.isnan(encoded[:, blending]).any(axis=1)


def _tested_features(tree: Trees) -> list[int]:
    return np.unique(tree.nodes["test"][tree.nodes["child"] > 0] >> nodes.COLUMN_SHIFT).tolist()


def _tree_bits(tree: Trees, n_levels: list[int], n_used: int, n_classes: int) -> float:
    """A bit tells a leaf, which has a label, from a test, which has a column, one of three kinds and its routes."""
    label = math.log2(n_classes)
    tests = tree.nodes[tree.nodes["child"] > 0]
    bits = len(tree.nodes) + (len(tree.nodes) - len(tests)) * label + len(tests) * math.log2(3 * max(n_used, 1))
    for cut, test in zip(tests["cut"].tolist(), tests["test"].tolist(), strict=True):
        levels = n_levels[test >> nodes.COLUMN_SHIFT]
        if test & nodes.KIND == nodes.NUMBER:
            bits += threshold_bits(cut) + 1  # and the side for a blank
        elif test & nodes.KIND == nodes.MASK:
            bits += levels + 2  # and the sides for a blank and for an unseen level
        else:
            bits += _route_bits(tree.routes[int(cut) :], levels) + label  # A row may stop here.
    return bits


def _route_bits(route: np.ndarray, n_levels: int) -> float:
    """Each level, a blank and anything else take a child or stop. A flag says if listed levels just take their own."""
    n_children, n_listed = int(route[nodes.N_CHILDREN]), int(route[nodes.N_LISTED])
    listed, children = route[nodes.HEADER : nodes.HEADER + 2 * n_listed].reshape(2, -1)
    choice = math.log2(n_children + 1)
    per_level = 1 if np.array_equal(listed, children) else choice
    return whole_number_bits(n_children) + 1 + n_levels * per_level + 2 * choice
