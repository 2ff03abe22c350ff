"""Naive Bayes over numbers, categories, words and counts."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy.special import log_softmax
from sklearn.utils._param_validation import Interval

from inducer._jit import Floats, Floats2, Int32s
from inducer.algorithms.cuts import MOST_RANGES, cut_points
from inducer.algorithms.naive_bayes.model import NaiveBayes
from inducer.algorithms.naive_bayes.score import class_scores, feature_terms
from inducer.algorithms.naive_bayes.tally import COUNT, GAUSSIAN, Tallies, tally
from inducer.description import Description
from inducer.errors import InputError
from inducer.estimators.base import COMMON_CONSTRAINTS, Classifier, Encoded, Incremental, Training, between
from inducer.estimators.naive_bayes.text import describe_naive_bayes
from inducer.estimators.targets import encode_known_labels
from inducer.table import SparseRows, Table
from inducer.table.wording import quoted

_LARGEST = 1e100
_SMOOTHING = between(0, _LARGEST, "both")


class NaiveBayesModel(Classifier, Incremental):
    """A subclass supplies `_priors`, and says whether numbers are counts."""

    _title: ClassVar[str]
    _takes_sparse = True
    _weights_count_rows = False
    _sweeps = ("alpha",)
    alpha: float
    model_: NaiveBayes
    edges_: dict[int, Floats]  # of each binned feature: a bin holds what is above one edge and up to the next

    def predict_joint_log_proba(self, X: Any) -> Floats2:
        """[rows, classes]: ln P(class) + ln P(row | class)."""
        return self._scores(self._encode(X), normalise=False)

    def predict_log_proba(self, X: Any) -> Floats2:
        return log_softmax(self.predict_joint_log_proba(X), axis=1)

    def evidence(self, row: Any, label: Any = None, against: Any = None) -> dict[str, float]:
        """What the prior and each column or word of one row add to the log odds of `label` against another class.

        By default these are the predicted class and the runner-up. The strongest evidence comes first.

        >>> model.evidence(messages[:1])
        {'text: prize': 5.3, 'text: claim': 4.9, '(prior)': -1.9}
        """
        X = self._encode(row)
        if len(X) != 1:
            raise InputError(f"evidence takes one row, such as X[:1], but was given {len(X):,}.")
        ranked = np.argsort(-self._scores(X, normalise=False)[0], kind="stable").tolist()
        one = ranked[0] if label is None else self._class_index(label)
        other = next((at for at in ranked if at != one), one) if against is None else self._class_index(against)
        features, terms = self._terms(X)
        names = ["(prior)", *(self.schema_.features[feature].name for feature in features)]
        odds = [float(term[one] - term[other]) for term in (self.model_.terms.log_priors, *terms)]
        return dict(sorted(zip(names, odds, strict=True), key=lambda item: -abs(item[1])))

    def describe(self) -> Description:
        self._require_fitted()
        return describe_naive_bayes(self._title, self.model_, self.schema_, self.classes_, self.edges_)

    @property
    def class_count_(self) -> Floats:
        return self.model_.tallies.class_weight

    @property
    def class_log_prior_(self) -> Floats:
        return self.model_.terms.log_priors

    def _priors(self, class_weight: Floats) -> Floats:
        raise NotImplementedError

    def _numbers_are_counts(self, X: Encoded) -> bool:
        raise NotImplementedError

    def _bin_edges(self, data: Training) -> dict[int, Floats]:
        return {}

    def _pseudocounts(self, groups: Int32s) -> Floats:
        return np.full(len(groups), float(self.alpha))

    def _fit(self, data: Training) -> None:
        self._update(data, first=True)
        self.model_.terms  # noqa: B018 (so that the first prediction is as quick as the rest)

    def _update(self, data: Training, first: bool) -> None:
        counted = self._numbers_are_counts(data.X) if first else self._counts_numbers
        if first:
            self.edges_ = {} if counted else self._bin_edges(data)
        roles, groups = self._layout(counted)
        dense, sparse = self._blocks(data.X, roles)
        tallies = tally(dense, sparse, roles, data.targets, data.weights, data.n_classes, self._n_threads)
        if not first:
            tallies = _padded(self.model_, groups).merged(tallies)
        self._refuse_extremes(tallies, roles)
        priors, floor = self._priors(tallies.class_weight), float(getattr(self, "var_smoothing", 1))
        self.model_ = NaiveBayes(roles, groups, tallies, priors, self._pseudocounts(groups), floor)

    def _learn_schema(self, table: Table | SparseRows, weights: Floats) -> None:
        if "schema_" in vars(self) and isinstance(table, Table):
            self.schema_ = self.schema_.extended(table, type(self).__name__)
        super()._learn_schema(table, weights)

    def _layout(self, counted: bool) -> tuple[Int32s, Int32s]:
        """Each feature's role, and the size of each group of slots."""
        roles, n_plain = self.schema_.n_levels.copy(), self.schema_.n_features - self.schema_.n_words
        if counted and roles.any():
            name = quoted(self.schema_.features[roles.argmax()].name)
            raise InputError(f"Column {name} holds categories, not counts or text. Use NaiveBayesClassifier.")
        for feature, edges in self.edges_.items():
            roles[feature] = len(edges) + 1
        groups = np.concatenate([roles[roles > 0], [n_plain * counted], np.bincount(self.schema_.sources[n_plain:])])
        roles[0 if counted else n_plain :] = COUNT
        return roles, groups[groups > 0].astype(np.int32)

    @property
    def _counts_numbers(self) -> bool:
        return self.model_.roles[0] == COUNT and self.schema_.n_features > self.schema_.n_words

    def _blocks(self, X: Encoded, roles: Int32s) -> tuple[Any, Any]:
        """The dense cells, with numbers in their bins, and any sparse counts that follow them."""
        dense, sparse = (X.dense, X.sparse) if isinstance(X, SparseRows) else (X, None)
        if sparse is not None and roles[dense.shape[1]] != COUNT:
            dense, sparse = X.toarray(), None
        if roles[0] == COUNT:
            _refuse_other_than_counts(dense if sparse is None or dense.size else sparse.data, type(self).__name__)
        if self.edges_:
            dense = np.array(dense, order="F")
            for feature, edges in self.edges_.items():
                cells = dense[:, feature]
                np.copyto(cells, edges.searchsorted(cells), where=cells == cells)
        return dense, sparse

    def _refuse_extremes(self, tallies: Tallies, roles: Int32s) -> None:
        sizes = np.abs(tallies.mean) + np.sqrt(tallies.squares / np.maximum(tallies.weight, 1e-300))
        if not (sizes <= _LARGEST).all():
            feature = self.schema_.features[np.flatnonzero(roles == GAUSSIAN)[(sizes <= _LARGEST).all(axis=0).argmin()]]
            raise InputError(f"Column {quoted(feature.name)} has values beyond {_LARGEST:g}. Rescale it.")

    def _outputs(self, X: Encoded) -> Floats2:
        return self._scores(X, normalise=True)

    def _scores(self, X: Encoded, normalise: bool) -> Floats2:
        return class_scores(self.model_.terms, *self._blocks(X, self.model_.roles), normalise, self.n_jobs)

    def _terms(self, X: Encoded) -> tuple[np.ndarray, Floats2]:
        """The features that one row holds, and [those, classes]: what each adds to each class's score."""
        roles = self.model_.roles
        dense, sparse = self._blocks(X, roles)
        cells = dense[0] if sparse is None else np.concatenate([dense[0], sparse.toarray()[0]])
        held = np.flatnonzero(
            np.select([roles == COUNT, roles == GAUSSIAN], [cells > 0, cells == cells], cells < roles)
        )
        return held, feature_terms(self.model_.terms, held, cells[held])

    def _sweep(self, name: str, values: Sequence[Any], data: Training, X: Encoded) -> list[Floats2]:
        self._update(data, first=True)
        outputs = []
        for self.alpha in values:
            self.model_ = replace(self.model_, pseudocounts=self._pseudocounts(self.model_.groups))
            outputs.append(self._outputs(X))
        return outputs

    def _class_index(self, label: Any) -> int:
        return int(encode_known_labels(np.array([label]), self.classes_, "The label")[0])

    def _given_priors(self, given: Any, name: str) -> Floats:
        try:
            listed = [given[label] for label in self.classes_.tolist()] if isinstance(given, dict) else given
            priors = np.array(listed, np.float64)
        except (KeyError, TypeError, ValueError):
            priors = np.empty(0)
        if not (priors.shape == self.classes_.shape and (priors >= 0).all() and np.isclose(priors.sum(), 1)):
            classes = self.classes_.tolist()[:10]
            raise InputError(f"{name} must give a chance for each of the classes {classes}, adding up to 1.")
        return priors / priors.sum()

    def _is_sound(self) -> bool:
        if not (isinstance(self.model_, NaiveBayes) and self.model_.is_sound(len(self.classes_))):
            return False
        for feature, edges in self.edges_.items():
            if not (0 <= feature < self.schema_.n_features - self.schema_.n_words and edges.ndim == 1):
                return False
        roles, groups = self._layout(self._counts_numbers)
        return np.array_equal(roles, self.model_.roles) and np.array_equal(groups, self.model_.groups)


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


def _refuse_other_than_counts(cells: np.ndarray, owner: str) -> None:
    if cells.size and (np.fmin.reduce(cells, None) < 0 or np.fmax.reduce(cells, None) > _LARGEST):
        raise InputError(
            f"Negative values in data passed to {owner}, or values beyond {_LARGEST:g}, where it needs counts. "
            "For measurements, give NaiveBayesClassifier a dense table."
        )


def _padded(model: NaiveBayes, groups: Int32s) -> Tallies:
    """The model's tallies, with zeros for the levels and words that a later batch has added to each group."""
    ends = np.repeat(np.cumsum(model.groups), groups - model.groups)
    return model.tallies._replace(counts=np.insert(model.tallies.counts, ends, 0, axis=0))
