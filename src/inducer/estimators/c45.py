"""Quinlan's C4.5."""

import math
from typing import Any, ClassVar

from sklearn.utils._param_validation import Interval, RealNotInt

from inducer._jit import Floats2, Ints, Matrix
from inducer.algorithms.tree.c45 import learn_c45
from inducer.algorithms.tree.c45_gaps import merge_near_ties
from inducer.algorithms.tree.c45_predict import blended_values
from inducer.algorithms.tree.columns import Columns, rank_columns
from inducer.algorithms.tree.nodes import KIND, MASK
from inducer.estimators.base import Classifier, Training
from inducer.estimators.growth import CLASS_WEIGHT_CONSTRAINTS
from inducer.estimators.parameters import COMMON_CONSTRAINTS, at_least, between
from inducer.estimators.tree import SingleTree


class C45Classifier(Classifier, SingleTree):
    """C4.5 (Quinlan, 1993): gain ratio, a branch for each level, fractional rows for gaps, and pessimistic pruning.

    - `confidence`: of the limit on each leaf's error rate. Smaller values prune more, and None does not prune.
    - `min_samples_leaf`: the weight that at least two branches of a test must hold; a float is a share of all.
    - `subtree_raising`: whether pruning may also replace a test by its largest branch.
    - `min_gap`: values that agree this closely, both absolutely and relatively, count as one.

    Nothing is random: `random_state` is accepted so that every learner takes it.

    >>> print(C45Classifier().fit(table.drop("play"), table["play"]).to_text())
    """

    _title = "C4.5 tree"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **COMMON_CONSTRAINTS,
        **CLASS_WEIGHT_CONSTRAINTS,
        "confidence": [between(0, 0.5, "right"), None],
        "min_samples_leaf": [at_least(1), Interval(RealNotInt, 0, 1, closed="neither")],
        "subtree_raising": ["boolean"],
        "min_gap": [between(0, 1, "left")],
    }
    confidence: float | None
    min_samples_leaf: float
    subtree_raising: bool
    min_gap: float

    def __init__(
        self,
        *,
        confidence: float | None = 0.25,
        min_samples_leaf: float = 2,
        subtree_raising: bool = True,
        min_gap: float = 1e-5,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def _fit(self, data: Training) -> None:
        data = data._replace(X=merge_near_ties(data.X, data.n_levels, float(self.min_gap)))
        self._fit_ranked(data, rank_columns(data.X, data.n_levels, self._n_threads))

    def _fit_ranked(self, data: Training, columns: Columns) -> None:
        size = float(self.min_samples_leaf)
        self.tree_ = learn_c45(
            data.X,
            columns,
            data.targets,
            data.weights,
            data.n_classes,
            min_leaf=size if size >= 1 else math.ceil(size * data.weights.sum()),
            confidence=None if self.confidence is None else float(self.confidence),
            raising=bool(self.subtree_raising),
        )

    def _outputs(self, X: Matrix) -> Floats2:
        return blended_values(self.tree_, X, self._n_threads)

    @property
    def _takes_sparse_matrices(self) -> bool:
        return False

    @staticmethod
    def _could_grow(trees: Any, n_levels: Ints, n_outputs: int) -> bool:
        if not SingleTree._could_grow(trees, n_levels, n_outputs):
            return False
        # Blending divides by the weight of a test.
        weighty = (trees.weights > 0) | (trees.nodes["child"] <= 0)
        return bool((weighty & (trees.nodes["test"] & KIND != MASK)).all())
