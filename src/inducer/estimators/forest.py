"""Random forests and extremely randomised trees."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from inducer._jit import Floats, Floats2
from inducer.algorithms.ensemble.forest import Forest, grow_forest
from inducer.algorithms.ensemble.sampling import Bootstrap
from inducer.algorithms.tree.columns import rank_columns
from inducer.algorithms.tree.nodes import Trees, column_gains
from inducer.algorithms.tree.predict import leaves, sum_values
from inducer.algorithms.tree.shape import with_inner_values
from inducer.algorithms.tree.sparse import AnyMatrix
from inducer.algorithms.tree.verify import are_sound
from inducer.description import Cell, Description
from inducer.errors import InputError
from inducer.estimators.base import Classifier, Regressor, Training
from inducer.estimators.growth import CLASSIFIER_CONSTRAINTS, GROWTH_CONSTRAINTS, REGRESSOR_CONSTRAINTS, growth_rules
from inducer.estimators.out_of_bag import record_out_of_bag, warn_if_swamped
from inducer.estimators.parameters import at_least, between
from inducer.estimators.sweeping import fitted_with, running_sums
from inducer.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor, SingleTree
from inducer.estimators.tree_input import TreeLearner


class ForestModel(TreeLearner):
    _title: ClassVar[str] = "Random forest"
    _random_cuts: ClassVar[bool] = False
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **GROWTH_CONSTRAINTS,
        "n_estimators": [at_least(1)],
        "bootstrap": ["boolean"],
        "oob_score": ["boolean", callable],
        "max_samples": [at_least(1), between(0, None, "neither"), None],
    }
    _sweeps = ("n_estimators",)
    n_estimators: int
    bootstrap: bool
    oob_score: Any
    max_samples: float | None

    def apply(self, X: Any) -> NDArray[np.int32]:
        """[rows, trees]: the leaf that each row reaches in each tree."""
        X = self._encode(X)
        return leaves(self.trees_, X, self._n_threads)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that a tree's splits removed, averaged over the trees."""
        self._require_fitted()
        gains = np.array([column_gains(tree, self.schema_.n_features) for tree in self.trees_.each()])
        totals = gains.sum(axis=1, keepdims=True)
        return self._by_column((gains / np.where(totals > 0, totals, 1)).sum(axis=0))

    @property
    def estimators_(self) -> list[SingleTree]:
        """The trees as fitted estimators of their own, made when first asked for."""
        self._require_fitted()
        return self._members

    def describe(self) -> Description:
        self._require_fitted()
        n_trees = self.trees_.n_trees
        facts: dict[str, Cell] = {"trees": n_trees, "leaves per tree": (len(self.trees_.nodes) / n_trees + 1) / 2}
        if hasattr(self, "oob_score_"):
            facts["out-of-bag score"] = self.oob_score_
        return Description(self._title, facts, [self._importance_grid()])

    @cached_property
    def _members(self) -> list[SingleTree]:
        kind = DecisionTreeClassifier if isinstance(self, Classifier) else DecisionTreeRegressor
        shared = kind().get_params().keys() & self.get_params().keys() - {"random_state"}
        settings = {name: getattr(self, name) for name in shared}
        settings["splitter"] = "random" if self._random_cuts else "best"
        return [self._lend_schema(kind(**settings), tree_=with_inner_values(tree)) for tree in self.trees_.each()]

    def _fit(self, data: Training) -> None:
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            raise InputError("oob_score and max_samples need bootstrap=True.")
        rules = growth_rules(self, data)
        sampled = bool(self.bootstrap) or self._random_cuts or rules.max_columns < data.X.shape[1]
        rules = rules._replace(random_cuts=self._random_cuts, sampled=sampled, leaves_only=True)
        # Random cuts read the values themselves, a column at a time, and need no ranks.
        X = np.asfortranarray(data.X) if self._random_cuts and isinstance(data.X, np.ndarray) else data.X
        columns = rank_columns(X, data.n_levels, self._n_threads, numbers=not self._random_cuts)
        bootstrap = Bootstrap(data.weights, self.max_samples, data.repeats) if self.bootstrap else None
        if bootstrap:
            warn_if_swamped(bootstrap)
        seeds, keep_bags = self._seeds(self.n_estimators), bool(self.oob_score)
        forest = grow_forest(
            columns, data.targets, data.weights, rules, bootstrap, seeds, self._n_threads, keep_bags=keep_bags
        )
        self.trees_: Trees = forest.trees
        self.seeds_ = seeds  # the out-of-bag bound redraws the bags from them
        if self.oob_score:
            self._score_out_of_bag(forest, data)

    def _score_out_of_bag(self, forest: Forest, data: Training) -> None:
        votes = np.full(len(data.targets), len(forest.in_bag))
        for bag in forest.in_bag:
            votes -= np.unpackbits(bag, count=len(votes), bitorder="little")
        record_out_of_bag(self, data, sum_values(forest.trees, data.X, self._n_threads, forest.in_bag), votes)

    def _outputs(self, X: AnyMatrix) -> Floats2:
        sums = sum_values(self.trees_, X, self._n_threads)
        sums /= float(self.trees_.n_trees)
        return sums

    def _sweep(self, name: str, values: Sequence[Any], data: Training, X: AnyMatrix) -> list[Floats2]:
        trees = fitted_with(self, data, n_estimators=max(values)).trees_
        sums = running_sums(values, lambda first, last: sum_values(trees.part(first, last), X, self._n_threads))
        return [total / count for total, count in zip(sums, values, strict=True)]

    def _is_sound(self) -> bool:
        return are_sound(self.trees_, self._n_levels, self._n_outputs)


class RandomForestClassifier(Classifier, ForestModel):
    """The mean of trees grown on bootstrap samples, each split choosing among a few random columns (Breiman, 2001).

    Parameters are scikit-learn's, except that leaf sizes count weight, and `criterion` may also be "gain_ratio".

    >>> forest = RandomForestClassifier(oob_score=True).fit(table.drop("churn"), table["churn"])
    >>> forest.oob_score_, forest.feature_importances_
    """

    _parameter_constraints: ClassVar = ForestModel._parameter_constraints | CLASSIFIER_CONSTRAINTS

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        max_samples: float | None = None,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())


class RandomForestRegressor(Regressor, ForestModel):
    """A random forest for a numeric target. As in scikit-learn, each split sees every column by default."""

    _parameter_constraints: ClassVar = ForestModel._parameter_constraints | REGRESSOR_CONSTRAINTS

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        max_samples: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())


class ExtraTreesClassifier(Classifier, ForestModel):
    """Extremely randomised trees (Geurts et al., 2006): each split is the best of one random cut per drawn column."""

    _title, _random_cuts = "Extremely randomised trees", True
    _parameter_constraints: ClassVar = RandomForestClassifier._parameter_constraints

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        max_samples: float | None = None,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())


class ExtraTreesRegressor(Regressor, ForestModel):
    """Extremely randomised trees for a numeric target."""

    _title, _random_cuts = "Extremely randomised trees", True
    _parameter_constraints: ClassVar = RandomForestRegressor._parameter_constraints

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        max_samples: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())
