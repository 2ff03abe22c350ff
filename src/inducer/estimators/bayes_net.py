"""Classifying with a Bayesian network over the columns."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from inducer._jit import Floats, Floats2, Ints, Ints2, Matrix
from inducer._records import record
from inducer._threads import parallel_map
from inducer.algorithms.bayesnet import bins
from inducer.algorithms.bayesnet.counts import Cases, as_shares
from inducer.algorithms.bayesnet.exact import Exact
from inducer.algorithms.bayesnet.net import UNSEEN, Codes, Net, Parents, count_parameters, flat, starts_of
from inducer.algorithms.bayesnet.structure import Method, find_parents, information
from inducer.algorithms.cuts import MOST_RANGES, cut_points
from inducer.bayesnet import BayesianNetwork, Node
from inducer.bayesnet.learning import range_names
from inducer.bayesnet.variables import spelt
from inducer.description import Description, Grid
from inducer.estimators.base import Classifier, Training
from inducer.estimators.parameters import COMMON_CONSTRAINTS, StrOptions, at_least, between
from inducer.table.names import distinct_names

_MOST_LINKED, _MOST_LINKED_STATES = 100, 64  # Other features depend on the class alone.
_ROWS_AT_ONCE = 4096
_TITLES = {"tan": "Tree-augmented naive Bayes", "hill_climb": "Network-augmented naive Bayes", "naive": "Naive Bayes"}


@record
@dataclass(frozen=True, eq=False)
class BinnedNetwork:
    """A variable for each feature, and last the class, which is the first parent of all the others."""

    n_levels: Ints  # [features]: 0 for a number, whose state is how many of its cuts are below it
    cut_starts: Ints  # [features + 1], into `cuts`
    cuts: Floats
    arcs: Ints2  # [arcs, 2]: parent and child, between features
    probabilities: Floats  # each feature's table[class, parents in the order of `arcs`, state], then the class's
    n_classes: int

    @property
    def sizes(self) -> list[int]:
        return [*np.where(self.n_levels > 0, self.n_levels, np.diff(self.cut_starts) + 1).tolist(), self.n_classes]

    @cached_property
    def net(self) -> Net:
        target, sizes = len(self.n_levels), self.sizes
        parents: list[tuple[int, ...]] = [(target,)] * target + [()]
        for parent, child in self.arcs.tolist():
            parents[child] += (parent,)
        shapes = [[sizes[member] for member in (*own, variable)] for variable, own in enumerate(parents)]
        tables = np.split(self.probabilities, starts_of(map(math.prod, shapes))[1:-1])
        return Net(parents, [table.reshape(shape) for table, shape in zip(tables, shapes, strict=True)])

    @cached_property
    def exact(self) -> Exact:
        return Exact(self.net)

    def encode(self, X: Matrix) -> Codes:
        """The last row, for the class, is left to the caller."""
        codes = np.empty((X.shape[1] + 1, len(X)), np.int32)
        bins.encode(X, self.n_levels, self.cut_starts, self.cuts, codes)
        return codes

    def classify(self, X: Matrix) -> Floats2:
        codes, shares, hard = self.encode(X), np.empty((len(X), self.n_classes)), np.empty(len(X), np.int64)
        if n_hard := bins.classify(self.net.families, codes, shares, hard):
            codes[-1] = UNSEEN
            for rows, _, found in self.exact.in_batches(codes, hard[:n_hard], 1):
                shares[rows] = as_shares(found[-self.n_classes :].T)
        return shares

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


class BayesNetClassifier(Classifier):
    """A Bayesian network in which every feature depends on the class, and may depend on other features.

    - `structure`: "tan" links the features in a tree, "hill_climb" searches on BIC, and "naive" links none.
    - `alpha`: counts added for each state. They lean towards the feature's distribution given the class alone.
    - `n_bins`: the ranges of equal weight into which a number is cut. "auto" is the rows' cube root, from 2 to 12.
    - `max_parents`: for "hill_climb", the most features that one may depend on.

    Missing values and unseen levels are summed out exactly. `network_` is the fitted `BayesianNetwork`.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **COMMON_CONSTRAINTS,
        "structure": [StrOptions(set(_TITLES))],
        "alpha": [between(1e-100, 1e100, "both")],
        "n_bins": [Interval(Integral, 2, MOST_RANGES, closed="both"), StrOptions({"auto"})],
        "max_parents": [at_least(0)],
    }
    structure: str
    alpha: float
    n_bins: int | str
    max_parents: int

    def __init__(
        self,
        *,
        structure: str = "tan",
        alpha: float = 1.0,
        n_bins: int | str = "auto",
        max_parents: int = 2,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def network_(self) -> BayesianNetwork:
        self._require_fitted()
        model, features = self.model_, self.schema_.features
        names = distinct_names([*(feature.name.strip() or "unnamed" for feature in features), "class"])[0]
        cuts = np.split(model.cuts, model.cut_starts[1:-1])
        states = [one.levels or range_names(own.tolist(), one.format) for one, own in zip(features, cuts, strict=True)]
        states.append(distinct_names([spelt(label) or "blank" for label in self.classes_])[0])
        parents = [[names[parent] for parent in own] for own in model.net.parents]
        return BayesianNetwork(map(Node, names, states, model.net.tables, parents))

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the features' mutual information with the class."""
        self._require_fitted()
        return self._by_column(self.information_)

    def describe(self) -> Description:
        self._require_fitted()
        net, names = self.model_.net, [feature.name for feature in self.schema_.features]
        facts = {"features": len(names), "arcs between features": len(self.model_.arcs)}
        facts["parameters"] = count_parameters(net.tables)
        rows: list[list[Any]] = [
            [names[at], net.sizes[at], ", ".join(names[other] for other in net.parents[at][1:]), bits]
            for at, bits in sorted(enumerate(self.information_.tolist()), key=lambda pair: -pair[1])[:25]
        ]
        header = ["feature", "states", "also depends on", "bits about the class"]
        return Description(_TITLES[self.structure], dict(facts), [Grid("Most informative features", header, rows)])

    def _fit(self, data: Training) -> None:
        cuts = self._cuts(data)
        no_arcs, no_tables = np.empty((0, 2), np.int64), np.empty(0)
        model = BinnedNetwork(data.n_levels, starts_of(map(len, cuts)), flat(cuts), no_arcs, no_tables, data.n_classes)
        codes, target = model.encode(data.X), len(cuts)
        codes[target] = data.targets
        cases = Cases(codes, model.sizes, data.weights)
        self.information_ = np.maximum(information(cases, target, range(target)), 0) / math.log(2)
        parents = self._parents(cases)
        tables = [self._table(cases, own, variable) for variable, own in enumerate(parents[:target])]
        arcs = np.array([(one, child) for child, own in enumerate(parents) for one in own[1:]], np.int64).reshape(-1, 2)
        self.model_ = replace(model, arcs=arcs, probabilities=flat([*tables, as_shares(cases.table([target]))]))

    def _cuts(self, data: Training) -> list[Floats]:
        n_bins = int(np.clip(np.cbrt(data.weights.sum()) + 1e-9, 2, 12) if self.n_bins == "auto" else self.n_bins)
        return cut_points(data.X, data.n_levels, data.weights, n_bins, self._n_threads)

    def _parents(self, cases: Cases) -> Parents:
        ranked = np.argsort(-self.information_.round(12), kind="stable").tolist()
        linked = [feature for feature in ranked if 1 < cases.sizes[feature] <= _MOST_LINKED_STATES][:_MOST_LINKED]
        if self.structure == "hill_climb":  # Scores need complete cases, so for the search a gap is one more state.
            gaps = cases.codes < 0
            codes = np.where(gaps, cases.sizes[:, None], cases.codes).astype(np.int32)
            cases = Cases(codes, cases.sizes + gaps.any(axis=1), cases.weights)
        method = Method(self.structure, None, int(self.max_parents))
        return find_parents(method, cases, len(ranked), self._n_threads, linked)

    def _table(self, cases: Cases, parents: tuple[int, ...], variable: int) -> np.ndarray:
        """Smoothed towards naive Bayes, as Friedman, Geiger and Goldszmidt (1997) smooth towards the marginal."""
        plain = as_shares(cases.table([parents[0], variable]) + self.alpha)
        if len(parents) == 1:
            return plain
        prior = self.alpha * plain.shape[1] * np.expand_dims(plain, tuple(range(1, len(parents))))
        return as_shares(cases.table([*parents, variable]) + prior)

    def _outputs(self, X: Matrix) -> Floats2:
        if len(X) <= _ROWS_AT_ONCE:
            return self.model_.classify(X)
        blocks = [X[start : start + _ROWS_AT_ONCE] for start in range(0, len(X), _ROWS_AT_ONCE)]
        return np.vstack(parallel_map(lambda block, _: self.model_.classify(block), blocks, self._n_threads))

    def _is_sound(self) -> bool:
        model, n_features = self.model_, self.schema_.n_features
        if not (isinstance(model, BinnedNetwork) and type(model.n_classes) is int):
            return False
        shapes = [
            (model.n_levels, np.int64, (n_features,)),
            (model.cut_starts, np.int64, (n_features + 1,)),
            (model.cuts, np.float64, (np.size(model.cuts),)),
            (model.arcs, np.int64, (np.size(model.arcs) // 2, 2)),
            (model.probabilities, np.float64, (np.size(model.probabilities),)),
            (self.information_, np.float64, (n_features,)),
        ]
        if not all(isinstance(a, np.ndarray) and (a.dtype, a.shape) == (kind, shape) for a, kind, shape in shapes):
            return False
        starts, arcs = model.cut_starts, model.arcs
        return bool(
            model.n_classes == len(self.classes_)
            and np.array_equal(model.n_levels, self._n_levels)
            and (starts[0], starts[-1]) == (0, len(model.cuts))
            and (starts[:-1] <= starts[1:]).all()
            and ((arcs >= 0) & (arcs < n_features)).all()
            and len(np.unique(arcs, axis=0)) == len(arcs)
            and _has_sound_tables(model)
        )


def _has_sound_tables(model: BinnedNetwork) -> bool:
    try:
        net = model.net
        _ = net.order
    except (ValueError, OverflowError):  # too few or too many probabilities, or a cycle
        return False
    proper = all(np.allclose(table.sum(axis=-1), 1) for table in net.tables)
    return proper and bool(net.tables[-1].min() >= 0) and all(table.min() > 0 for table in net.tables[:-1])
