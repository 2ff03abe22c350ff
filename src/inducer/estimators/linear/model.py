"""What every model that is linear in its design matrix shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from inducer._jit import Floats, Floats2
from inducer._records import record
from inducer.algorithms.softmax import find_likeliest, probabilities
from inducer.algorithms.soundness import are_finite
from inducer.description import Cell, Grid
from inducer.estimators.base import Classifier, Encoded, Estimator, Training
from inducer.estimators.design import Design


@record
@dataclass(frozen=True, eq=False)
class LinearWeights:
    """scores = design.expand(X) @ weights.T + intercepts, in the user's units. Both are C arrays of float64."""

    weights: Floats2  # [outputs, design columns]
    intercepts: Floats

    @staticmethod
    def from_standardised(design: Design, weights: Floats2, intercepts: Floats) -> "LinearWeights":
        """From weights that were learned on `design.standardise(X)`."""
        weights = np.ascontiguousarray(weights / design.scale, np.float64)
        return LinearWeights(weights, intercepts - (weights * design.centre).sum(axis=1))

    def is_sound(self, n_outputs: int, width: int) -> bool:
        return are_finite(self.weights, (n_outputs, width)) and are_finite(self.intercepts, (n_outputs,))


class LinearModel(Estimator):
    """A subclass's `_fit` sets `design_` and `linear_`, and its `_outputs` starts from `_scores`."""

    _takes_sparse: ClassVar[bool] = True
    _text_weighting: ClassVar[str] = "tfidf"
    _weights_count_rows: ClassVar[bool] = False
    scale: bool
    design_: Design
    linear_: LinearWeights

    @property
    def coef_(self) -> Any:
        """[outputs, design columns], in the user's units. `coef_names_` names the columns."""
        self._require_fitted()
        return self.linear_.weights

    @property
    def intercept_(self) -> Any:
        self._require_fitted()
        return self.linear_.intercepts

    @property
    def coef_names_(self) -> list[str]:
        self._require_fitted()
        return self.design_.names(self.schema_)

    @property
    def _n_scores(self) -> int:
        """One for a regressor or two classes, else one for each class."""
        return self._n_outputs if self._n_outputs > 2 else 1

    def _learn_design(self, data: Training) -> Design:
        return Design.learn(data, self.schema_, scale=bool(self.scale), takes_sparse=True, n_threads=self._n_threads)

    def _scores(self, X: Encoded) -> Floats2:
        """[rows, outputs]"""
        return self.design_.scores(X, self.linear_.weights, self.linear_.intercepts)

    def _is_sound(self) -> bool:
        if not (isinstance(self.design_, Design) and isinstance(self.linear_, LinearWeights)):
            return False
        return self.design_.is_sound(self.schema_) and self.linear_.is_sound(self._n_scores, self.design_.width)

    def _coefficient_grid(self, headings: Sequence[str] = ("coefficient",), most: int = 30) -> Grid:
        """A heading for each output. Of more than `most` columns, those that move the scores most."""
        weights, intercepts = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)
        effects = np.abs(weights) * self.design_.spread
        return coefficient_grid(weights, intercepts, self.coef_names_, effects, headings, most)


class LinearClassifier(Classifier, LinearModel):
    """Two classes share one score, which is positive for the second. More have one each."""

    def predict(self, X: Any) -> Any:
        """The class with the highest score, which is also the most probable."""
        scores = self._scores(self._encode(X))
        likeliest = np.empty(len(scores), np.int64)
        if len(self.classes_) > 1 and find_likeliest(np.ascontiguousarray(scores), likeliest):
            return self.classes_[likeliest]
        return self._labels(self._chances(scores))

    def decision_function(self, X: Any) -> Any:
        """The scores: [rows] for two classes, else [rows, classes]."""
        scores = self._scores(self._encode(X))
        return scores if scores.shape[1] > 1 else scores[:, 0]

    def _outputs(self, X: Encoded) -> Floats2:
        return self._chances(self._scores(X))

    def _chances(self, scores: Floats2) -> Floats2:
        return probabilities(scores, len(self.classes_))


def coefficient_grid(
    weights: Floats2,
    intercepts: Floats,
    names: Sequence[str],
    effects: Floats2,
    headings: Sequence[str],
    most: int = 30,
) -> Grid:
    shown = strongest(effects.max(axis=0), most)
    rows: list[list[Cell]] = [["(intercept)", *intercepts.tolist()]]
    rows += [[names[column], *weights[:, column].tolist()] for column in shown]
    return Grid(coefficient_title(len(shown), len(names)), ["term", *headings], rows)


def strongest(effects: Floats, most: int) -> list[int]:
    """Every term in order or, if there are too many, those with the largest effects."""
    return list(range(len(effects))) if len(effects) <= most else np.argsort(-effects, kind="stable")[:most].tolist()


def coefficient_title(n_shown: int, n_terms: int) -> str:
    return "Coefficients" + (f": the {n_shown} strongest of {n_terms:,}" if n_shown < n_terms else "")
