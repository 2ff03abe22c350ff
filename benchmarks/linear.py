"""Linear models beside each of scikit-learn's solvers that can be the fastest, and scikit-learn-intelex's.

Numbers are standardised beforehand, so that everyone minimises the same objective. Encoding categories is timed.
"""

import warnings
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import linear_model
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, normalize

import inducer
from benchmarks.cases import TABLES, Case, classes
from benchmarks.measure import Entrant, Options, on_one_input, race, standardised


def documents(n_rows: int, n_words: int, n_classes: int) -> tuple[Any, Any]:
    """Tf-idf of sixty words each, which follow Zipf's law."""
    random, n_rows = np.random.default_rng(0), n_rows * 5 // 4
    frequency = 1 / np.arange(10, n_words + 10)
    words = random.choice(n_words, 60 * n_rows, p=frequency / frequency.sum()).astype(np.int32)
    X = sparse.csr_matrix((1 - np.log(frequency[words] * 10), words, np.arange(n_rows + 1) * 60), (n_rows, n_words))
    X.sum_duplicates()
    effects = random.normal(size=(n_words, n_classes)) * (random.random((n_words, n_classes)) < 0.1) * 15
    return (X := normalize(X)), (X @ effects + random.gumbel(size=(n_rows, n_classes))).argmax(axis=1)


TABLES["text"], TABLES["topics"] = partial(documents, 20_000, 30_000, 2), partial(documents, 10_000, 20_000, 8)
TABLES["very-wide"] = partial(classes, 400, 2_000)
DENSE = ("small", "medium", "large", "wide", "very-wide")


def _entrants(case: Case, ours: Any, peers: dict[str, Any], intelex: str = "", **settings: Any) -> list[Entrant]:
    classifies = isinstance(ours, inducer.LogisticRegression)
    if classifies and case.regression:
        y, y_test = ((values > np.median(case.y)).astype(np.int64) for values in (case.y, case.y_test))
        case = replace(case, y=y, y_test=y_test)
    if intelex and find_spec("sklearnex") and not sparse.issparse(case.X):
        peers["intelex"] = getattr(import_module("sklearnex.linear_model"), intelex)(**settings)
    return on_one_input(standardised(case, target=not classifies), ours, peers)


def least_squares(case: Case) -> list[Entrant]:
    return _entrants(case, inducer.LinearRegression(), {"sklearn": linear_model.LinearRegression()}, "LinearRegression")


def ridge(case: Case) -> list[Entrant]:
    solvers = ("sparse_cg", "lsqr") if sparse.issparse(case.X) else ("cholesky", "lsqr")
    peers = {solver: linear_model.Ridge(solver=solver) for solver in solvers}
    return _entrants(case, inducer.LinearRegression(1.0), peers, "Ridge")


def lasso(case: Case) -> list[Entrant]:
    alpha = 2e-4 if sparse.issparse(case.X) else 0.05 if case.name == "very-wide" else 0.01
    peers = {"sklearn": linear_model.Lasso(alpha)}
    if case.X.shape[0] > case.X.shape[1] and not sparse.issparse(case.X):
        peers["gram"] = linear_model.Lasso(alpha, precompute=True)
    return _entrants(case, inducer.LinearRegression(alpha, l1_ratio=1), peers)


def polynomial(case: Case) -> list[Entrant]:
    ridges = {"sklearn": linear_model.Ridge(1e-8)}
    if find_spec("sklearnex"):
        ridges["intelex"] = import_module("sklearnex.linear_model").LinearRegression()
    peers = {name: make_pipeline(PolynomialFeatures(include_bias=False), model) for name, model in ridges.items()}
    return _entrants(case, inducer.PolynomialRegression(), peers)


def logistic(case: Case) -> list[Entrant]:
    n_classes = 2 if case.regression else case.y.max() + 1
    solvers = ["lbfgs", "newton-cg", *["newton-cholesky"] * int(case.X.shape[1] * n_classes < 300)]
    solvers += ["liblinear"] * int(n_classes == 2 and (sparse.issparse(case.X) or len(case.y) <= 1000))
    peers = {solver: linear_model.LogisticRegression(solver=solver, max_iter=1000) for solver in solvers}
    return _entrants(case, inducer.LogisticRegression(), peers, "LogisticRegression", max_iter=1000)


def logistic_l1(case: Case) -> list[Entrant]:
    solver = "liblinear" if case.regression or case.y.max() == 1 else "saga"
    settings = {"l1_ratio": 1, "C": 1.0 if sparse.issparse(case.X) else 0.1}
    peer = linear_model.LogisticRegression(solver=solver, random_state=0, **settings)
    return _entrants(case, inducer.LogisticRegression(**settings), {solver: peer})


def objective(model: Any, case: Case) -> float:
    """On the training rows, for each thousand."""
    last, n_rows = model[-1] if hasattr(model, "steps") else model, len(case.y)
    ratio = getattr(last, "l1_ratio", 0)
    penalty = ratio * np.abs(last.coef_).sum() + (1 - ratio) / 2 * (last.coef_**2).sum()
    if hasattr(last, "C"):
        return 1000 * (log_loss(case.y, model.predict_proba(case.X)) + penalty / (last.C * n_rows))
    strength = getattr(last, "alpha", 0) / (1 if ratio else n_rows)
    return 1000 * (np.mean((model.predict(case.X) - case.y) ** 2) / 2 + strength * penalty)


RACES = {
    "Least squares": (least_squares, (*DENSE, "friedman", "diamonds")),
    "Ridge": (ridge, (*DENSE, "diamonds", "text")),
    "Lasso": (lasso, (*DENSE, "diamonds", "text")),
    "Polynomial of degree 2": (polynomial, ("spam", "friedman", "narrow")),
    "Logistic regression, L2": (logistic, (*DENSE, "many-classes", "spam", "diamonds", "text", "topics")),
    "Logistic regression, L1": (
        logistic_l1,
        ("small", "medium", "wide", "very-wide", "many-classes", "spam", "text", "topics"),
    ),
}


def run(options: Options) -> None:
    warnings.simplefilter("ignore")
    for title, (entrants_for, names) in RACES.items():
        if options.among(names):
            race(title, names, entrants_for, replace(options, seconds=0.8), ("Objective", objective))
