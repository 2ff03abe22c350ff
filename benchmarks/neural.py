"""Networks and perceptrons beside scikit-learn's: the time for the same work, and the defaults' held-out loss."""

import time
import warnings
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
import sklearn.linear_model
import sklearn.neural_network
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import inducer
from benchmarks.boosting import held_out_loss
from benchmarks.cases import Case, load
from benchmarks.defaults import TUNED, UNSEEN
from benchmarks.measure import Entrant, Options, race

CASES = ("small", "medium", "large", "wide", "many-classes", "mostly-zero", "spam", "flights")
NETWORK_CASES = (*CASES, "friedman", "diamonds")


def prepared(case: Case) -> Case:
    """One-hot, filled, flagged and standardised. The peer is not charged for this."""
    X, X_test = pd.DataFrame(case.X), pd.DataFrame(case.X_test)
    is_category = (X.dtypes == "category").to_numpy()
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), is_category),
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ~is_category),
    ).fit(X)
    X, X_test = (np.ascontiguousarray(encoder.transform(rows)) for rows in (X, X_test))
    return Case(case.name, X, case.y, X_test, case.y_test)


def _pair(case: Case, **settings: Any) -> list[Entrant]:
    name = "MLPRegressor" if case.regression else "MLPClassifier"
    ours, peer = (getattr(module, name)(random_state=0, **settings) for module in (inducer, sklearn.neural_network))
    if case.regression:
        peer = TransformedTargetRegressor(peer, transformer=StandardScaler())
    return [Entrant("inducer", ours, case), Entrant("scikit-learn", peer, prepared(case))]


def networks(layers: tuple[int, ...], case: Case) -> list[Entrant]:
    epochs = min(max(100_000 // len(case.y), 1), 50)
    return _pair(case, hidden_layer_sizes=layers, max_iter=epochs, batch_size=200, n_iter_no_change=epochs)


def perceptrons(case: Case) -> list[Entrant]:
    settings = {"max_iter": 20, "tol": None, "n_jobs": -1}
    return [
        Entrant("inducer", inducer.Perceptron(**settings), case),
        Entrant("scikit-learn", sklearn.linear_model.Perceptron(**settings), prepared(case)),
    ]


def _loss_and_seconds(entrant: Entrant) -> tuple[float, float]:
    start = time.perf_counter()
    entrant.model.fit(entrant.case.X, entrant.case.y)
    seconds = time.perf_counter() - start
    return held_out_loss(entrant.model, entrant.case), seconds


def defaults(title: str, tables: dict[str, Any], options: Options) -> None:
    print(f"\n{title}\n\n| Table | Rows x columns | Loss | Over scikit-learn's | Seconds, each |\n" + "|---" * 5 + "|")
    ratios = []
    for name in options.among(tables):
        case = load(name, tables[name])
        (loss, seconds), (peer_loss, peer_seconds) = map(_loss_and_seconds, _pair(case))
        ratios.append(loss / peer_loss)
        size = "{:,} x {}".format(*case.X.shape)
        print(f"| {name} | {size} | {loss:.4f} | {ratios[-1]:.3f} | {seconds:.2f}, {peer_seconds:.2f} |", flush=True)
    if ratios:
        print(f"| geometric mean | | | **{geometric_mean(ratios):.3f}** | |")


def run(options: Options) -> None:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        race("One hidden layer of 100, the same batches and epochs", NETWORK_CASES, partial(networks, (100,)), options)
        race(
            "Two hidden layers of 256", ("small", "medium", "wide", "diamonds"), partial(networks, (256, 256)), options
        )
        race("Perceptron, 20 epochs", CASES, perceptrons, options)
        defaults("The default network, on tables used to choose the defaults", TUNED, options)
        defaults("The default network, on tables kept aside", UNSEEN, options)
