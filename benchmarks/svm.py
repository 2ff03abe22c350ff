"""Support vector machines beside scikit-learn-intelex and scikit-learn's LIBSVM, on the same standardised input."""

from functools import partial

import pandas as pd
import sklearn.svm
import sklearnex.svm

import inducer
from benchmarks.cases import TABLES, Case, classes, friedman, public
from benchmarks.measure import Entrant, Options, on_one_input, race, standardised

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


def machines(kernel: str, case: Case) -> list[Entrant]:
    """Ours also calibrates probabilities, which the peers do not."""
    name, case = "SVR" if case.regression else "SVC", standardised(case, target=case.regression)
    settings = {"kernel": kernel, "gamma": 1 / pd.get_dummies(pd.DataFrame(case.X[:1])).shape[1]}
    modules = {"intelex": sklearnex.svm} | ({"scikit-learn": sklearn.svm} if len(case.y) <= _MOST_FOR_LIBSVM else {})
    peers = {peer: getattr(module, name)(**settings) for peer, module in modules.items()}
    return on_one_input(case, getattr(inducer, name)(**settings), peers)


def run(options: Options) -> None:
    race("Support vector machines, RBF kernel", RBF, partial(machines, "rbf"), options)
    race("Support vector machines, cubic kernel", OTHER_KERNELS, partial(machines, "poly"), options)
    race("Support vector machines, linear kernel", OTHER_KERNELS, partial(machines, "linear"), options)
