"""Naive Bayes over numbers, categories, words and counts."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from inducer._jit import Floats, Floats2, Int32s
from inducer.algorithms.cuts import MOST_RANGES, cut_points
from inducer.estimators.base import Encoded, Training
from inducer.estimators.naive_bayes.base import LARGEST, NaiveBayesModel
from inducer.estimators.parameters import COMMON_CONSTRAINTS, between
from inducer.table import SparseRows

_SMOOTHING = between(0, LARGEST, "both")


class NaiveBayesClassifier(NaiveBayesModel):
    """One model over any mix of columns: a Gaussian for each number, and counts of each level and each word.

    Gaps, unseen levels and unseen words are skipped. The columns of a sparse matrix are taken as word counts.

    - `alpha`: added to every count. 1 is Laplace's rule, and 0 is no smoothing.
    - `m`: if given, the m-estimate (n_k + m p) / (n + m) with a uniform p, in place of `alpha`.
    - `priors`: each class's chance, as a dict or in the order of `classes_`. By default its share of the rows.
    - `n_bins`: if given, each number is cut into this many equally filled bins and treated as a category.
    - `var_smoothing`: the least variance within a class, as a share of that column's own variance.

    >>> NaiveBayesClassifier().fit(table.drop("label"), table["label"]).evidence(table[:1])
    """

    _title = "Naive Bayes"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **COMMON_CONSTRAINTS,
        "alpha": [_SMOOTHING],
        "m": [_SMOOTHING, None],
        "priors": [dict, "array-like", None],
        "n_bins": [Interval(Integral, 2, MOST_RANGES, closed="both"), None],
        "var_smoothing": [between(0, 1, "right")],
    }
    m: float | None
    priors: Any
    n_bins: int | None

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        m: float | None = None,
        priors: Any = None,
        n_bins: int | None = None,
        var_smoothing: float = 1e-9,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def theta_(self) -> Floats2:
        """[classes, Gaussian features]: the means."""
        return self.model_.gaussians[0]

    @property
    def var_(self) -> Floats2:
        return self.model_.gaussians[1]

    def _priors(self, class_weight: Floats) -> Floats:
        return class_weight / class_weight.sum() if self.priors is None else self._given_priors(self.priors, "priors")

    def _numbers_are_counts(self, X: Encoded) -> bool:
        return isinstance(X, SparseRows) and not self.schema_.n_words

    def _pseudocounts(self, groups: Int32s) -> Floats:
        return super()._pseudocounts(groups) if self.m is None else float(self.m) / groups

    def _bin_edges(self, data: Training) -> dict[int, Floats]:
        if self.n_bins is None:
            return {}
        n_levels = data.n_levels[: self.schema_.n_features - self.schema_.n_words]
        dense = (data.X.dense if isinstance(data.X, SparseRows) else data.X)[:, : len(n_levels)]
        cuts = cut_points(dense, n_levels, data.weights, int(self.n_bins), self._n_threads)
        return {feature: cuts[feature] for feature in np.flatnonzero(n_levels == 0).tolist()}


class MultinomialNB(NaiveBayesModel):
    """Naive Bayes for counts, dense or sparse, and for text: P(word | class) = (n_k + alpha) / (n + alpha V).

    - `fit_prior`: whether classes are as likely as they were frequent, or equally likely.
    - `class_prior`: each class's chance, which overrules that.
    """

    _title = "Multinomial naive Bayes"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **COMMON_CONSTRAINTS,
        "alpha": [_SMOOTHING],
        "fit_prior": ["boolean"],
        "class_prior": [dict, "array-like", None],
    }
    fit_prior: bool
    class_prior: Any

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        fit_prior: bool = True,
        class_prior: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def feature_count_(self) -> Floats2:
        """[classes, features]"""
        return self.model_.tallies.counts.T

    @property
    def feature_log_prob_(self) -> Floats2:
        return self.model_.terms.log_chances.T

    def _priors(self, class_weight: Floats) -> Floats:
        if self.class_prior is not None:
            return self._given_priors(self.class_prior, "class_prior")
        shares = class_weight if self.fit_prior else np.ones(len(class_weight))
        return shares / shares.sum()

    def _numbers_are_counts(self, X: Encoded) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.classifier_tags.poor_score = True
        return tags
