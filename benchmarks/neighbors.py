"""Exact k-NN, from the rows to the answers, beside the fastest of intelex, faiss, SciPy and scikit-learn.

Both sides get the same standardised array or frame, and encoding a frame is timed.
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
from sklearn.metrics import accuracy_score, r2_score

import inducer
from benchmarks.cases import TABLES, Case, classes, friedman, load, public
from benchmarks.measure import Entrant, Options, encoder_for, standardised, time_in_turn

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


def _estimator(module: Any, case: Case, **settings: Any) -> np.ndarray:
    cls = module.KNeighborsRegressor if case.regression else module.KNeighborsClassifier
    return cls(K, n_jobs=-1, **settings).fit(case.X, case.y).predict(case.X_test)


def _vote(case: Case, nearest: np.ndarray) -> np.ndarray:
    if case.regression:
        return case.y[nearest].mean(axis=1)
    n_classes = case.y.max() + 1
    cells = case.y[nearest] + n_classes * np.arange(len(nearest))[:, None]
    return np.bincount(cells.ravel(), minlength=n_classes * len(nearest)).reshape(-1, n_classes).argmax(axis=1)


def _scipy(case: Case) -> np.ndarray:
    return _vote(case, KDTree(case.X, 16, balanced_tree=False).query(case.X_test, K, workers=-1)[1])


def _faiss(case: Case) -> np.ndarray:
    index = import_module("faiss").IndexFlatL2(case.X.shape[1])
    index.add(case.X.astype(np.float32))
    return _vote(case, index.search(case.X_test.astype(np.float32), K)[1])


def _peers(n_rows: int, width: int) -> dict[str, Callable[[Case], np.ndarray]]:
    """Trees are hopeless on many columns, and brute force on many rows of few."""
    algorithms = ["kd_tree"] * (width <= 30) + ["brute"] * (width > 4 or n_rows <= 20_000)
    peers = {
        f"{package} {algorithm}": partial(_estimator, import_module(f"{package}.neighbors"), algorithm=algorithm)
        for package in filter(find_spec, ("sklearnex", "sklearn"))
        for algorithm in algorithms
    }
    peers |= {"SciPy": _scipy} if "kd_tree" in algorithms else {}
    return peers | ({"faiss": _faiss} if "brute" in algorithms and find_spec("faiss") else {})


def _contenders(given: Case) -> list[Entrant]:
    """The three peers that are fastest on a tenth of the queries, counting that tenth's time ten times."""
    encoder = encoder_for(given) if isinstance(given.X, pd.DataFrame) else None
    case, times = _encoded(given, encoder), {}
    for name, peer in (peers := _peers(*case.X.shape)).items():
        taken = []
        for count in (2, 2, len(case.y_test) // 10):
            start = time.perf_counter()
            peer(Case(case.name, case.X, case.y, case.X_test[:count], case.y_test[:count]))
            taken.append(time.perf_counter() - start)
        times[name] = taken[1] + 10 * (taken[2] - taken[1])
    fastest = sorted(times, key=times.get)[:3]
    return [Entrant(name, lambda case, peer=peers[name]: peer(_encoded(case, encoder)), given) for name in fastest]


def run(options: Options) -> None:
    print(f"\n{K} nearest neighbours, fit and predict\n")
    print("| Table | Rows x columns | Seconds | Ratio | Fastest peer | Accuracy or R2: ours, the peer's |")
    print("|---" * 6 + "|")
    ratios = []
    for name in options.among(CASES):
        case = standardised(load(name, CASES[name]))
        ours, peers = Entrant("inducer", partial(_estimator, inducer), case), _contenders(case)
        score = partial(r2_score if case.regression else accuracy_score, case.y_test)
        our_score = score(ours.model(case))
        time_in_turn([ours, *peers], "all", lambda each: each.model(each.case), options.seconds / 2)
        best = min(peers, key=lambda peer: peer.figures["all"])
        ratios.append(best.figures["all"] / ours.figures["all"])
        size, scores = "{:,} x {}".format(*best.case.X.shape), f"{our_score:.4f}, {score(best.model(best.case)):.4f}"
        print(
            f"| {name} | {size} | {ours.figures['all']:.3g} | {ratios[-1]:.1f}x | {best.name} | {scores} |", flush=True
        )
    if ratios:
        print(f"| geometric mean | | | **{geometric_mean(ratios):.1f}x** | | |")
