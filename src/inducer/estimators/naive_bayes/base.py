"""What both kinds of naive Bayes share: tallying batches, scoring rows and weighing the evidence."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import log_softmax

from inducer._jit import Floats, Floats2, Int32s
from inducer.algorithms.naive_bayes.model import NaiveBayes
from inducer.algorithms.naive_bayes.score import class_scores, feature_terms
from inducer.algorithms.naive_bayes.tally import COUNT, GAUSSIAN, Tallies, any_outside, tally
from inducer.description import Description
from inducer.errors import InputError
from inducer.estimators.base import Classifier, Encoded, Incremental, Training
from inducer.estimators.naive_bayes.text import describe_naive_bayes
from inducer.estimators.sweeping import altered
from inducer.estimators.targets import encode_known_labels
from inducer.table import SparseRows, Table
from inducer.table.wording import quoted

LARGEST = 1e100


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
        if not (sizes <= LARGEST).all():
            feature = self.schema_.features[np.flatnonzero(roles == GAUSSIAN)[(sizes <= LARGEST).all(axis=0).argmin()]]
            raise InputError(f"Column {quoted(feature.name)} has values beyond {LARGEST:g}. Rescale it.")

    def _outputs(self, X: Encoded) -> Floats2:
        return self._scores(X, normalise=True)

    def _scores(self, X: Encoded, normalise: bool) -> Floats2:
        return class_scores(self.model_.terms, *self._blocks(X, self.model_.roles), normalise, self.n_jobs)

    def _terms(self, X: Encoded) -> tuple[np.ndarray, Floats2]:
        """The features that one row holds, and [those, classes]: what each adds to each class's score."""
        roles = self.model_.roles
        dense, sparse = self._blocks(X, roles)
        cells = dense[0] if sparse is None else np.concatenate([dense[0], sparse.toarray()[0]])
        is_held = np.select([roles == COUNT, roles == GAUSSIAN], [cells > 0, cells == cells], cells < roles)
        held = np.flatnonzero(is_held)
        return held, feature_terms(self.model_.terms, held, cells[held])

    def _sweep(self, name: str, values: Sequence[Any], data: Training, X: Encoded) -> list[Floats2]:
        self._update(data, first=True)
        outputs = []
        for alpha in values:
            twin = altered(self, alpha=alpha)
            twin.model_ = replace(self.model_, pseudocounts=twin._pseudocounts(self.model_.groups))
            outputs.append(twin._outputs(X))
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


def _refuse_other_than_counts(cells: np.ndarray, owner: str) -> None:
    if any_outside(cells.ravel("K"), LARGEST):
        raise InputError(
            f"Negative values in data passed to {owner}, or values beyond {LARGEST:g}, where it needs counts. "
            "For measurements, give NaiveBayesClassifier a dense table."
        )


def _padded(model: NaiveBayes, groups: Int32s) -> Tallies:
    """The model's tallies, with zeros for the levels and words that a later batch has added to each group."""
    ends = np.repeat(np.cumsum(model.groups), groups - model.groups)
    return model.tallies._replace(counts=np.insert(model.tallies.counts, ends, 0, axis=0))
