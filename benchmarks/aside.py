"""The main learners on public tables that nothing was tuned on. Once one has been, replace it."""

from dataclasses import replace
from functools import partial

from benchmarks import adaboost, boosting, linear, naive_bayes, neural, svm, trees
from benchmarks.cases import TABLES, public
from benchmarks.measure import Options, race

TABLES |= {
    "crashes": partial(public, "DAAG", "nassCDS", "dead", "caseid injSeverity weight yearVeh", classify=True),
    "caravan": partial(public, "ISLR", "Caravan", "Purchase", classify=True, numbers=True),
    "pensions": partial(public, "wooldridge", "k401ksubs", "e401k", "p401k", classify=True, numbers=True),
}
ARRAYS = ("caravan", "pensions")
ALL = ("crashes", *ARRAYS)
RACES = {
    "Decision tree": (ALL, trees.trees),
    "Random forest": (ALL, partial(trees.forests, "RandomForest")),
    "AdaBoost of stumps": (ALL, partial(adaboost.boosted, 1)),
    "Gradient boosting": (ALL, boosting.boosters),
    "Least squares": (ARRAYS, linear.least_squares),
    "Network, one layer": (ALL, partial(neural.networks, (100,))),
    "SVM, RBF": (ARRAYS, partial(svm.machines, "rbf")),
    "Naive Bayes on numbers": (ARRAYS, naive_bayes.numbers),
}


def run(options: Options) -> None:
    for title, (names, entrants_for) in RACES.items():
        race(title, names, entrants_for, replace(options, seconds=0.6))
