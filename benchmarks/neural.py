"""Networks and perceptrons beside scikit-learn's: the time for the same work, and the defaults' held-out loss.

Both sides get the same standardised array or frame, and encoding a frame is timed.
"""

import time
import warnings
from dataclasses import replace
from functools import partial
from statistics import geometric_mean
from typing import Any

import sklearn.linear_model
import sklearn.neural_network
from sklearn.exceptions import ConvergenceWarning

import inducer
from benchmarks.boosting import held_out_loss
from benchmarks.cases import TABLES, Case, load
from benchmarks.defaults import TUNED, UNSEEN
from benchmarks.measure import Entrant, Options, on_one_input, race, standardised

TABLES["churn"] = TUNED["churn"]
CASES = ("small", "medium", "large", "wide", "many-classes", "mostly-zero", "spam", "churn")
NETWORK_CASES = (*CASES, "friedman", "diamonds")
_MOST_ROWS = 5000  # for the defaults, unless a table is asked for: scikit-learn takes minutes on the larger ones


def _pair(case: Case, **settings: Any) -> list[Entrant]:
    name = "MLPRegressor" if case.regression else "MLPClassifier"
    ours, peer = (getattr(module, name)(random_state=0, **settings) for module in (inducer, sklearn.neural_network))
    return on_one_input(standardised(case, target=case.regression), ours, {"scikit-learn": peer})


def networks(layers: tuple[int, ...], case: Case) -> list[Entrant]:
    epochs = min(max(100_000 // len(case.y), 1), 50)
    return _pair(case, hidden_layer_sizes=layers, max_iter=epochs, batch_size=200, n_iter_no_change=epochs)


def perceptrons(case: Case) -> list[Entrant]:
    settings = {"max_iter": 20, "tol": None, "n_jobs": -1}
    peers = {"scikit-learn": sklearn.linear_model.Perceptron(**settings)}
    return on_one_input(standardised(case), inducer.Perceptron(**settings), peers)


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
        if len(case.y) > _MOST_ROWS and not options.cases:
            continue
        (loss, seconds), (peer_loss, peer_seconds) = map(_loss_and_seconds, _pair(case))
        ratios.append(loss / peer_loss)
        size = "{:,} x {}".format(*case.X.shape)
        print(f"| {name} | {size} | {loss:.4f} | {ratios[-1]:.3f} | {seconds:.2f}, {peer_seconds:.2f} |", flush=True)
    if ratios:
        print(f"| geometric mean | | | **{geometric_mean(ratios):.3f}** | |")


def run(options: Options) -> None:
    options = replace(options, seconds=1.0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        race("One hidden layer of 100, the same batches and epochs", NETWORK_CASES, partial(networks, (100,)), options)
        race(
            "Two hidden layers of 256", ("small", "medium", "wide", "diamonds"), partial(networks, (256, 256)), options
        )
        race("Perceptron, 20 epochs", CASES, perceptrons, options)
        defaults("The default network, on tables used to choose the defaults", TUNED, options)
        defaults("The default network, on tables kept aside", UNSEEN, options)
