"""Exact trees beside scikit-learn's, and forests beside scikit-learn-intelex's."""

from functools import partial
from importlib import import_module
from importlib.util import find_spec

import sklearn.tree

import inducer
from benchmarks.cases import Case
from benchmarks.measure import Entrant, Options, race

CASES = ("small", "medium", "large", "wide", "many-classes", "mostly-zero", "friedman", "spam", "diamonds", "flights")


def _name(family: str, case: Case) -> str:
    return family + ("Regressor" if case.regression else "Classifier")


def trees(case: Case) -> list[Entrant]:
    name = _name("DecisionTree", case)
    return [
        Entrant("inducer", getattr(inducer, name)(), case),
        Entrant("scikit-learn", getattr(sklearn.tree, name)(random_state=0), case.as_numbers()),
    ]


def forests(family: str, case: Case) -> list[Entrant]:
    """scikit-learn, which is several times slower than intelex, stands in where intelex cannot be installed."""
    peer, name = "sklearnex" if find_spec("sklearnex") else "sklearn", _name(family, case)
    settings = {"n_estimators": 100 if len(case.y) < 100_000 else 30, "n_jobs": -1, "random_state": 0}
    return [
        Entrant("inducer", getattr(inducer, name)(**settings), case),
        Entrant(peer, getattr(import_module(f"{peer}.ensemble"), name)(**settings), case.as_numbers()),
    ]


def run(options: Options) -> None:
    race("One exact tree, fully grown", CASES, trees, options)
    race("Random forest of 100 trees (30 from 100,000 rows)", CASES, partial(forests, "RandomForest"), options)
    race("Extra trees", ("small", "medium", "wide", "friedman", "diamonds"), partial(forests, "ExtraTrees"), options)
