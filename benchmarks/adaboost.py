"""AdaBoost and bagging beside scikit-learn's."""

from functools import partial

import sklearn.ensemble
import sklearn.tree

import inducer
from benchmarks.cases import Case
from benchmarks.measure import Entrant, Options, race

STUMPS = ("small", "medium", "large", "wide", "many-classes", "mostly-zero", "spam", "flights")
DEEPER = ("small", "medium", "spam", "friedman", "diamonds")
BAGGED = ("small", "spam", "friedman", "diamonds")


def _task(case: Case) -> str:
    return "Regressor" if case.regression else "Classifier"


def boosted(depth: int, case: Case) -> list[Entrant]:
    """Few rounds on the largest tables keep the peer's time bearable. They leave us less to spread our sort over."""
    task, settings = _task(case), {"n_estimators": 50 if case.X.size < 3_000_000 else 10, "random_state": 0}
    tree = getattr(sklearn.tree, f"DecisionTree{task}")(max_depth=depth)
    return [
        Entrant("inducer", getattr(inducer, f"AdaBoost{task}")(max_depth=depth, **settings), case),
        Entrant("scikit-learn", getattr(sklearn.ensemble, f"AdaBoost{task}")(tree, **settings), case.as_numbers()),
    ]


def bagged(case: Case) -> list[Entrant]:
    name, settings = f"Bagging{_task(case)}", {"n_jobs": -1, "random_state": 0}
    return [
        Entrant("inducer", getattr(inducer, name)(**settings), case),
        Entrant("scikit-learn", getattr(sklearn.ensemble, name)(**settings), case.as_numbers()),
    ]


def run(options: Options) -> None:
    race("AdaBoost, 50 stumps (10 from three million cells)", STUMPS, partial(boosted, 1), options)
    race("AdaBoost, 50 trees of depth 3", DEEPER, partial(boosted, 3), options)
    race("Bagging of 10 full trees", BAGGED, bagged, options)
