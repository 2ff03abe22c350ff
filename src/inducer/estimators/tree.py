"""Single decision trees: CART and ID3."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import Bunch

from inducer._jit import Floats, Floats2, Ints
from inducer.algorithms.casts import sums_by
from inducer.algorithms.ensemble.sampling import draw_validation
from inducer.algorithms.tree import prune
from inducer.algorithms.tree.columns import Columns, rank_columns
from inducer.algorithms.tree.nodes import Trees, child_counts, column_gains
from inducer.algorithms.tree.predict import leaves, sum_values
from inducer.algorithms.tree.shape import depths, parents
from inducer.algorithms.tree.single import grow_tree
from inducer.algorithms.tree.sparse import AnyMatrix
from inducer.algorithms.tree.verify import are_sound
from inducer.algorithms.tree.workspace import VARIANCE, Rules
from inducer.description import Cell, Description, Listing, printable
from inducer.errors import InputError
from inducer.estimators.base import Classifier, Regressor, Training
from inducer.estimators.folds import cv_splits
from inducer.estimators.growth import CLASSIFIER_CONSTRAINTS, GROWTH_CONSTRAINTS, REGRESSOR_CONSTRAINTS, growth_rules
from inducer.estimators.parameters import HasMethods, StrOptions, at_least, between
from inducer.estimators.sweeping import fitted_with, refit_each
from inducer.estimators.tree_input import TreeLearner
from inducer.estimators.tree_text import Rule, TreeText
from inducer.table import as_table
from inducer.table.sparse import is_sparse, sparse_rows

_DESCRIBED_LINES = 150
_NAMED_LEVELS = 10


def check_limits(**limits: int | None) -> None:
    for name, limit in limits.items():
        if limit is not None and not (isinstance(limit, Integral) and limit >= 1):
            raise InputError(f"{name} must be a whole number from 1 up, or None. Got {limit!r}.")


def _outputs_when_cut(tree: Trees, cuts: list[NDArray[np.bool_]], X: AnyMatrix, n_threads: int) -> list[Floats2]:
    """A cut marks the nodes that are not to be split, and all below them. The rows walk the tree only once."""
    ends, above, outputs = leaves(tree, X, n_threads)[:, 0].astype(np.intp), parents(tree), []
    for cut in cuts:
        answering = np.where(cut[above], above, np.arange(len(above)))
        while ((higher := answering[answering]) != answering).any():  # each round doubles the reach
            answering = higher
        outputs.append(tree.values.take(answering[ends], axis=0))
    return outputs


class SingleTree(TreeLearner):
    """What can be asked of one fitted tree, however it was grown."""

    _title: ClassVar[str]
    tree_: Trees

    def get_depth(self) -> int:
        """The number of tests on the longest path."""
        self._require_fitted()
        return int(depths(self.tree_).max())

    def get_n_leaves(self) -> int:
        self._require_fitted()
        return int((self.tree_.nodes["child"] <= 0).sum())

    def get_n_nodes(self) -> int:
        self._require_fitted()
        return len(self.tree_.nodes)

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The node that answers each row: a leaf, or the test that has no branch for the row's level."""
        X = self._encode(X)
        return leaves(self.tree_, X, self._n_threads)[:, 0]

    def to_text(self, max_depth: int | None = None, *, max_levels: int | None = _NAMED_LEVELS) -> str:
        """The tree as indented text, down to `max_depth` tests, naming at most `max_levels` levels in a set."""
        check_limits(max_depth=max_depth, max_levels=max_levels)
        return "\n".join(map(printable, self._text(max_levels).lines(max_depth)))

    def rules(self, *, max_levels: int | None = None) -> list[Rule]:
        """The tree as if/then rules with their support and confidence. By default they name every level."""
        check_limits(max_levels=max_levels)
        return self._text(max_levels).rules()

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that the splits removed."""
        self._require_fitted()
        return self._by_column(column_gains(self.tree_, self.schema_.n_features))

    def describe(self) -> Description:
        facts: dict[str, Cell] = {"leaves": self.get_n_leaves(), "depth": self.get_depth()}
        lines_by_depth = np.cumsum(np.bincount(depths(self.tree_))) - 1
        shown = max(1, int((lines_by_depth <= _DESCRIBED_LINES).sum()) - 1)
        title = "Tree" if shown >= self.get_depth() else f"Tree, down to depth {shown}"
        lines = list(islice(self._text(_NAMED_LEVELS).lines(shown), _DESCRIBED_LINES))
        if len(self.tree_.nodes) > 1 and lines_by_depth[shown] > len(lines):  # the root alone has too many branches
            lines.append(f"... and {lines_by_depth[shown] - len(lines):,} more")
        return Description(self._title, facts, [Listing(title, lines), self._importance_grid()])

    def _text(self, max_levels: int | None = None) -> TreeText:
        self._require_fitted()
        classes = self.classes_.tolist() if isinstance(self, Classifier) else None
        return TreeText(self.tree_, self.schema_.features, classes, max_levels)

    def _outputs(self, X: AnyMatrix) -> Floats2:
        return sum_values(self.tree_, X, self._n_threads)

    def _is_sound(self) -> bool:
        return self._could_grow(self.tree_, self._n_levels, self._n_outputs) and self.tree_.n_trees == 1

    @staticmethod
    def _could_grow(trees: Any, n_levels: Ints, n_outputs: int) -> bool:
        """Whether trees from a file are all sound, and of the form that this learner gives them."""
        return are_sound(trees, n_levels, n_outputs, single=True)


class GreedyTree(SingleTree):
    """A tree that the engine grows and that may then be pruned."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **GROWTH_CONSTRAINTS,
        "splitter": [StrOptions({"best", "random"})],
        "ccp_alpha": [between(0, None, "left")],
        "prune": [StrOptions({"cv", "reduced_error", "early_stopping"}), None],
        "cv": [at_least(2), HasMethods(["split", "get_n_splits"]), list, tuple],
        "validation_fraction": [between(0, 1, "neither")],
    }
    _sweeps = ("max_depth", "ccp_alpha")
    max_leaf_nodes: int | None
    splitter: str
    ccp_alpha: float
    prune: str | None
    cv: Any
    validation_fraction: float

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """`ccp_alphas` at which the best subtree changes, and the `impurities` and `n_leaves` of each."""
        model = clone(self).set_params(ccp_alpha=0.0, prune=None).fit(X, y, sample_weight)
        tree, (path, step) = model.tree_, prune.alpha_path(model.tree_)
        added = np.maximum(child_counts(tree) - 1, 0)
        lost = np.cumsum(sums_by(step, tree.gains, len(path))) / tree.weights[0]
        n_leaves = 1 + added.sum() - np.cumsum(sums_by(step, added, len(path)))
        return Bunch(
            ccp_alphas=path, impurities=model._leaf_impurity(X, y, sample_weight) + lost, n_leaves=n_leaves.astype(int)
        )

    def _leaf_impurity(self, X: Any, y: Any, sample_weight: Any) -> float:
        data = clone(self)._training(sparse_rows(X) if is_sparse(X) else as_table(X), y, sample_weight)
        outputs = self._outputs(data.X)
        if not data.n_classes:
            return float(np.average((outputs[:, 0] - data.targets) ** 2, weights=data.weights))
        own = outputs[np.arange(len(outputs)), data.targets.astype(np.intp)]
        return float(
            np.average(1 - own if self._rules(data).criterion == VARIANCE else -np.log2(own), weights=data.weights)
        )

    def _rules(self, data: Training) -> Rules:
        return growth_rules(self, data)._replace(random_cuts=self.splitter == "random")

    def _fit(self, data: Training) -> None:
        self._fit_ranked(data, rank_columns(data.X, data.n_levels, self._n_threads))

    def _fit_ranked(self, data: Training, columns: Columns) -> None:
        """Learn from the rows of positive weight. Ensembles call this, to rank the columns only once."""
        rules, (seed, split_seed) = self._rules(data), self._seeds(2).tolist()
        grow = partial(grow_tree, columns, data.targets, rules=rules, seed=seed, n_threads=self._n_threads)
        self.ccp_alpha_ = float(self.ccp_alpha)
        if self.prune in ("reduced_error", "early_stopping"):
            tree = self._grow_against_validation(grow, data, split_seed)
        else:
            tree = grow(data.weights)
        if self.prune == "cv" and len(tree.nodes) > 1:
            self._choose_alpha(grow, tree, data, split_seed)
        self.tree_ = prune.prune_at(tree, self.ccp_alpha_) if self.ccp_alpha_ else tree

    def _sweep(self, name: str, values: Sequence[Any], data: Training, X: AnyMatrix) -> list[Floats2]:
        if name == "ccp_alpha":
            whole = fitted_with(self, data, ccp_alpha=0.0).tree_
            prices = prune.collapse_alphas(whole)
            return _outputs_when_cut(whole, [prune.cut_at(prices, alpha) for alpha in values], X, self._n_threads)
        if self.prune or self.ccp_alpha or self.max_leaf_nodes or self._rules(data).max_columns < X.shape[1]:
            return refit_each(self, name, values, data, X)  # the depth then changes which splits stand above it
        limits = [depth or np.inf for depth in values]
        whole = fitted_with(self, data, max_depth=values[int(np.argmax(limits))]).tree_
        levels = depths(whole)
        return _outputs_when_cut(whole, [levels >= limit for limit in limits], X, self._n_threads)

    def _grow_against_validation(self, grow: Any, data: Training, seed: int) -> Trees:
        held = draw_validation(data.targets, data.weights, data.n_classes > 0, self.validation_fraction, seed)
        tree = grow(np.where(held, 0, data.weights))
        if not held.any():
            return tree
        if self.prune == "reduced_error":
            cut, class_loss = prune.reduced_error, prune.misclassification
        else:  # counting errors would stop growth at the first split that leaves one class ahead on both sides
            cut, class_loss = prune.stop_early, prune.brier
        loss = class_loss if data.n_classes else prune.squared_error
        return cut(tree, prune.split_savings(tree, data.X[held], data.targets[held], data.weights[held], loss)[1])

    def _choose_alpha(self, grow: Any, tree: Trees, data: Training, seed: int) -> None:
        """Each subtree is best over a range of alphas, and is scored at that range's geometric middle."""
        path, _ = prune.alpha_path(tree)
        alphas = np.append(np.sqrt(path[:-1]) * np.sqrt(path[1:]), np.inf)
        splits, classify = cv_splits(self.cv, data, seed), data.n_classes > 0
        losses = prune.cross_validate_alphas(grow, alphas, data.X, data.targets, data.weights, splits, classify)
        self.cv_results_ = {"ccp_alphas": path, "losses": losses}
        smallest_of_the_best = np.flatnonzero(losses <= losses.min() + 1e-12 * abs(losses[-1]))[-1]
        self.ccp_alpha_ = max(self.ccp_alpha_, float(path[smallest_of_the_best]))


class DecisionTreeClassifier(Classifier, GreedyTree):
    """CART: exact thresholds on numbers, subsets of categories, and a learned side for missing values.

    Parameters are scikit-learn's, except that leaf sizes count weight, and:

    - `criterion` may also be "gain_ratio".
    - `prune="cv"` chooses `ccp_alpha_` by cross-validation; `cv` is a number of folds, a splitter or a list of splits.
      "reduced_error" and "early_stopping" hold `validation_fraction` of the rows back, and cut the tree from below or
      from above.

    >>> tree = DecisionTreeClassifier(prune="cv").fit(table.drop("play"), table["play"])
    >>> print(tree.to_text())
    """

    _title = "Decision tree"
    _parameter_constraints: ClassVar = GreedyTree._parameter_constraints | CLASSIFIER_CONSTRAINTS

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: dict[Any, float] | str | None = None,
        ccp_alpha: float = 0.0,
        prune: str | None = None,
        cv: Any = 5,
        validation_fraction: float = 0.25,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())


class DecisionTreeRegressor(Regressor, GreedyTree):
    """CART for a numeric target: each leaf answers with its mean. Parameters are as for `DecisionTreeClassifier`."""

    _title = "Regression tree"
    _parameter_constraints: ClassVar = GreedyTree._parameter_constraints | REGRESSOR_CONSTRAINTS

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        prune: str | None = None,
        cv: Any = 5,
        validation_fraction: float = 0.25,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())


class ID3Classifier(Classifier, GreedyTree):
    """ID3 (Quinlan, 1986): the category of highest information gain gets one branch for each of its levels.

    Growth ends where the rows agree, where no attribute is left (the majority answers) and where no row has a level
    (the parent's majority answers). A missing level is a branch of its own, and a number is cut at a threshold.
    """

    _title = "ID3 tree"
    _parameter_constraints: ClassVar = {
        **DecisionTreeClassifier._parameter_constraints,
        "criterion": [StrOptions({"entropy", "gain_ratio"})],
    }
    splitter, max_features = "best", None

    def __init__(
        self,
        *,
        criterion: str = "entropy",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: dict[Any, float] | str | None = None,
        ccp_alpha: float = 0.0,
        prune: str | None = None,
        cv: Any = 5,
        validation_fraction: float = 0.25,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def _rules(self, data: Training) -> Rules:
        return super()._rules(data)._replace(multiway=True)
