"""Support vector machines beside scikit-learn-intelex and scikit-learn's LIBSVM, on the same standardised numbers."""

from functools import partial

import numpy as np
import pandas as pd
import sklearn.svm
import sklearnex.svm

import inducer
from benchmarks.cases import TABLES, Case, classes, friedman, public
from benchmarks.measure import Entrant, Options, race

# Kernel machines take time in the square of the rows, so the peers need smaller tables than other learners do.
TABLES |= {
    "wide-5000": partial(classes, 5_000, 300),
    "ten-classes": partial(classes, 8_000, 20, 10),
    "friedman-10000": partial(friedman, 10_000, 10),
    "churn": partial(public, "modeldata", "mlc_churn", "churn", classify=True),
    "computers": partial(public, "Ecdat", "Computers", "price"),
}
RBF = ("small", "spam", "medium", "narrow", "wide-5000", "ten-classes", "friedman-10000", "churn", "computers")
OTHER_KERNELS = ("small", "spam", "computers")
_MOST_FOR_LIBSVM = 20_000  # beyond it, intelex is the faster by far


def _standardised(case: Case) -> Case:
    X = pd.get_dummies(pd.concat([pd.DataFrame(case.X), pd.DataFrame(case.X_test)])).to_numpy(np.float64)
    numbers, y = ~np.isin(X, [0, 1]).all(axis=0), np.concatenate([case.y, case.y_test])
    X = np.ascontiguousarray(np.where(numbers, (X - X.mean(axis=0)) / X.std(axis=0).clip(1e-300), X))
    y, n_rows = (y - y.mean()) / y.std() if case.regression else y, len(case.y)
    return Case(case.name, X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def machines(kernel: str, case: Case) -> list[Entrant]:
    """Ours gets a frame where the table has categories. It also calibrates probabilities, which the peers do not."""
    name, numbers = "SVR" if case.regression else "SVC", _standardised(case)
    settings = {"kernel": kernel, "gamma": 1 / numbers.X.shape[1]}
    given = Case(case.name, case.X, numbers.y, case.X_test, numbers.y_test)
    entrants = [
        Entrant("inducer", getattr(inducer, name)(**settings), given),
        Entrant("intelex", getattr(sklearnex.svm, name)(**settings), numbers),
        Entrant("scikit-learn", getattr(sklearn.svm, name)(**settings), numbers),
    ]
    return entrants if len(case.y) <= _MOST_FOR_LIBSVM else entrants[:2]


def run(options: Options) -> None:
    race("Support vector machines, RBF kernel", RBF, partial(machines, "rbf"), options)
    race("Support vector machines, cubic kernel", OTHER_KERNELS, partial(machines, "poly"), options)
    race("Support vector machines, linear kernel", OTHER_KERNELS, partial(machines, "linear"), options)
