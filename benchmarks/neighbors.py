"""Exact k-NN, from the rows to the answers, beside the fastest of intelex, faiss, SciPy and scikit-learn.

Both sides get the same standardised array or frame, and encoding a frame is timed. One row is set against the peers'
`predict` and, apart, against the bare query of SciPy or faiss on a row that is already encoded, without the vote.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score

from benchmarks.cases import TABLES, Case, classes, friedman, load, public
from benchmarks.measure import (
    Entrant,
    Options,
    encoder_for,
    on_one_input,
    peak_megabytes,
    print_header,
    print_row,
    standardised,
    time_in_turn,
)

K = 5
CASES: dict[str, Callable[[], tuple[Any, Any]]] = {
    "small": TABLES["small"],
    "2-columns": lambda: (lambda X, y: (np.ascontiguousarray(X[:, :2]), y))(*friedman(300_000, 5)),
    "4-columns": partial(classes, 50_000, 4),
    "8-columns": partial(classes, 50_000, 8),
    "friedman": TABLES["friedman"],
    "medium": TABLES["medium"],
    "many-classes": TABLES["many-classes"],
    "mostly-zero": TABLES["mostly-zero"],
    "500-columns": partial(classes, 10_000, 500),
    "diamonds": TABLES["diamonds"],
    "spam": TABLES["spam"],
    "computers": partial(public, "Ecdat", "Computers", "price"),
}


def _encoded(case: Case, encoder: Any) -> Case:
    if encoder is None:
        return case
    X, X_test = map(np.ascontiguousarray, (encoder.fit_transform(case.X), encoder.transform(case.X_test)))
    return replace(case, X=X, X_test=X_test)


def _model(module: str, case: Case, **settings: Any) -> Any:
    name = "KNeighborsRegressor" if case.regression else "KNeighborsClassifier"
    return getattr(import_module(module), name)(K, **settings)


def _estimator(module: str, case: Case, **settings: Any) -> np.ndarray:
    return _model(module, case, n_jobs=-1, **settings).fit(case.X, case.y).predict(case.X_test)


def _vote(case: Case, nearest: np.ndarray) -> np.ndarray:
    if case.regression:
        return case.y[nearest].mean(axis=1)
    n_classes = case.y.max() + 1
    cells = case.y[nearest] + n_classes * np.arange(len(nearest))[:, None]
    return np.bincount(cells.ravel(), minlength=n_classes * len(nearest)).reshape(-1, n_classes).argmax(axis=1)


def _scipy_search(X: np.ndarray, workers: int) -> Callable[[np.ndarray], Any]:
    return partial(KDTree(X, 16, balanced_tree=False).query, k=K, workers=workers)


def _faiss_search(X: np.ndarray, workers: int) -> Callable[[np.ndarray], Any]:
    index = import_module("faiss").IndexFlatL2(X.shape[1])
    index.add(X.astype(np.float32))
    return lambda rows: index.search(rows.astype(np.float32), K)


def _searched(build: Callable[..., Any], case: Case) -> np.ndarray:
    return _vote(case, build(case.X, -1)(case.X_test)[1])


def _suitable(n_rows: int, width: int) -> tuple[dict[str, tuple[str, str]], dict[str, Callable[..., Any]]]:
    """Estimators and bare searches. Trees are hopeless on many columns, and brute force on many rows of few."""
    algorithms = ["kd_tree"] * (width <= 30) + ["brute"] * (width > 4 or n_rows <= 20_000)
    packages = list(filter(find_spec, ("sklearnex", "sklearn")))
    estimators = {f"{package} {way}": (f"{package}.neighbors", way) for package in packages for way in algorithms}
    searches = {"SciPy": _scipy_search} if "kd_tree" in algorithms else {}
    return estimators, searches | ({"faiss": _faiss_search} if "brute" in algorithms and find_spec("faiss") else {})


def _peers(n_rows: int, width: int) -> dict[str, Callable[[Case], np.ndarray]]:
    estimators, searches = _suitable(n_rows, width)
    peers = {name: partial(_estimator, module, algorithm=way) for name, (module, way) in estimators.items()}
    return peers | {name: partial(_searched, build) for name, build in searches.items()}


def _encoder(case: Case) -> Any:
    return encoder_for(case) if isinstance(case.X, pd.DataFrame) else None


def _after_encoding(peer: Callable[[Case], np.ndarray], encoder: Any, case: Case) -> np.ndarray:
    return peer(_encoded(case, encoder))


def _contenders(given: Case) -> list[Entrant]:
    """The three peers that are fastest on a tenth of the queries, counting that tenth's time ten times."""
    encoder = _encoder(given)
    case, times = _encoded(given, encoder), {}
    for name, peer in (peers := _peers(*case.X.shape)).items():
        taken = []
        for count in (2, 2, len(case.y_test) // 10):
            start = time.perf_counter()
            peer(Case(case.name, case.X, case.y, case.X_test[:count], case.y_test[:count]))
            taken.append(time.perf_counter() - start)
        times[name] = taken[1] + 10 * (taken[2] - taken[1])
    fastest = sorted(times, key=times.get)[:3]
    return [Entrant(name, partial(_after_encoding, peers[name], encoder), given) for name in fastest]


def _one_row_ratios(given: Case) -> tuple[float, float]:
    """The fastest `predict` over ours, and the fastest bare query over ours. Peers are quickest on one thread."""
    encoded = _encoded(given, _encoder(given))
    estimators, searches = _suitable(*encoded.X.shape)
    peers = {name: _model(module, given, algorithm=way) for name, (module, way) in estimators.items()}
    row, plain_row = given.X_test[:1], encoded.X_test[:1]
    ours, *predictors = [
        Entrant(each.name, partial(each.model.fit(given.X, given.y).predict, row), given)
        for each in on_one_input(given, _model("inducer", given), peers)
    ]
    queries = [Entrant(name, partial(build(encoded.X, 1), plain_row), given) for name, build in searches.items()]
    ours.model()  # which builds the index
    for rivals in (predictors, queries):
        time_in_turn([ours, *rivals], "row", lambda each: each.model(), 0.3, calls=20)
        for rival in rivals:
            rival.figures["ratio"] = rival.figures["row"] / ours.figures["row"]
    return min(each.figures["ratio"] for each in predictors), min(each.figures["ratio"] for each in queries)


class _WholeJob(BaseEstimator):
    """Fitting and predicting as one `fit`, so that the peak memory includes an index that is built on first use."""

    def __init__(self, job: Callable[[Case], np.ndarray], X_test: Any) -> None:
        self.job, self.X_test = job, X_test

    def fit(self, X: Any, y: np.ndarray) -> "_WholeJob":
        self.job(Case("", X, y, self.X_test[: len(y) // 4], y[:0]))
        return self

    def predict(self, X: Any) -> None:
        return None


def run(options: Options) -> None:
    headings = ["Table", "Rows x columns", "Seconds", "Ratio", "Fastest peer", "One row", "Against a bare query"]
    title = f"{K} nearest neighbours, fit and predict. Scores and memory are ours, then the fastest peer's"
    print_header(title, [*headings, "Accuracy or R2", "Peak MB"])
    ratios = []
    for name in options.among(CASES):
        case = standardised(load(name, CASES[name]))
        ours, peers = Entrant("inducer", partial(_estimator, "inducer"), case), _contenders(case)
        score = partial(r2_score if case.regression else accuracy_score, case.y_test)
        our_score = score(ours.model(case))
        time_in_turn([ours, *peers], "all", lambda each: each.model(each.case), options.seconds / 2)
        best = min(peers, key=lambda peer: peer.figures["all"])
        ratios.append([best.figures["all"] / ours.figures["all"], *_one_row_ratios(case)])
        whole, row, bare = (f"{ratio:.1f}x" for ratio in ratios[-1])
        peaks = [peak_megabytes(_WholeJob(each.model, case.X_test), case) for each in (ours, best) if options.memory]
        size, scores = "{:,} x {}".format(*case.X.shape), f"{our_score:.4f}, {score(best.model(case)):.4f}"
        memory = ", ".join(f"{peak:.1f}" for peak in peaks)
        print_row([name, size, f"{ours.figures['all']:.3g}", whole, best.name, row, bare, scores, memory])
    if ratios:
        whole, row, bare = (f"**{geometric_mean(column):.1f}x**" for column in zip(*ratios, strict=True))
        print_row(["geometric mean", "", "", whole, "", row, bare, "", ""])
