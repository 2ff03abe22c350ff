"""A network's parameters, with each "auto" settled."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from inducer.algorithms.neural.descent import ADAM, SGD
from inducer.algorithms.neural.search import Search
from inducer.algorithms.neural.training import Plan
from inducer.algorithms.neural.workspace import Rule
from inducer.errors import InputError

BY_BATCHES = ("adam", "sgd")
BY_CHANCE = ("hill_climbing", "annealing", "genetic")
_MOST_REFITTED_ROWS = 20_000  # beyond this, the held rows would add little

_USUAL: dict[str, Any] = {
    "hidden_layer_sizes": (100,),
    "activation": "relu",
    "n_bins": 0,
    "batch_size": 200,
    "max_iter": 200,
    "learning_rate": "constant",
    "learning_rate_init": 0.001,
    "beta_2": 0.999,
    "dropout": 0.0,
    "weight_decay": 0.0,
    "early_stopping": False,
    "n_iter_no_change": 10,
    "averaging": 0.0,
    "refit": False,
    "tempered": False,
}


def settle(model: Any, n_rows: int, n_features: int, incremental: bool) -> SimpleNamespace:
    """Every parameter's value. Adam gets the tuned ones, unless both the network and its epochs are given."""
    given = {name: value for name, value in vars(model).items() if not (isinstance(value, str) and value == "auto")}
    chosen = dict(_USUAL)
    if model.solver in BY_CHANCE:
        chosen |= {"hidden_layer_sizes": (8,), "learning_rate_init": 0.2, "n_iter_no_change": math.inf}
        chosen["max_iter"] = 200 if model.solver == "genetic" else 5000
    elif model.solver == "sgd" and "max_iter" not in given:
        chosen |= {"learning_rate_init": 0.02, "batch_size": 32, "max_iter": 1000}
    elif model.solver == "adam" and not incremental and not {"hidden_layer_sizes", "max_iter"} <= given.keys():
        chosen |= _tuned(given, n_rows, n_features)
    if "n_iter_no_change" not in given and (chosen | given)["learning_rate"] == "cosine":
        stopping, epochs = (chosen | given)["early_stopping"], (chosen | given)["max_iter"]
        chosen["n_iter_no_change"] = max(5, math.ceil(0.3 * epochs)) if stopping else math.inf
    settings = SimpleNamespace(**chosen | given)
    settings.hidden_layer_sizes = _layer_sizes(settings.hidden_layer_sizes)
    if model.solver not in BY_BATCHES and (settings.dropout or settings.weight_decay):
        raise InputError(f"dropout and weight_decay need solver 'adam' or 'sgd', not {model.solver!r}. Use alpha.")
    return settings


def _tuned(given: dict[str, Any], n_rows: int, n_features: int) -> dict[str, Any]:
    """Chosen by held-out loss on public tables; see `python -m benchmarks neural`."""
    batch_size = given.get("batch_size", min(max(16 * round(math.sqrt(n_rows) / 8), 32), 512))
    batches = math.ceil(n_rows / batch_size)
    layers = _layer_sizes(given.get("hidden_layer_sizes", (128, 128) if n_features <= 2000 else (32, 32)))
    narrowest, widest = min(layers, default=0), max(layers, default=0)
    return {
        "hidden_layer_sizes": layers,
        "activation": "silu",
        "n_bins": 0 if "hidden_layer_sizes" in given or n_features > 200 else 8,
        "batch_size": batch_size,
        "max_iter": max(min(max(round(4000 / batches), 12), 100), math.ceil(300 / batches)),
        "learning_rate": "cosine",
        "learning_rate_init": 0.006 * math.sqrt(128 / min(max(widest, 8), 1024)),
        "beta_2": 0.99,
        "dropout": 0.15 if narrowest >= 64 else 0.0,
        "weight_decay": min(3 / batches, 0.2),
        "early_stopping": n_rows >= 100,
        "averaging": 1 / (4 * batches),
        "refit": n_rows <= _MOST_REFITTED_ROWS and "early_stopping" not in given,
        "tempered": True,
    }


def _layer_sizes(given: Any) -> list[int]:
    sizes = np.atleast_1d(np.array(given, object))
    if sizes.ndim != 1 or not all(isinstance(size, int | np.integer) and size > 0 for size in sizes):
        raise InputError(f"hidden_layer_sizes must be whole numbers above zero, such as (64, 32), not {given!r}.")
    return [int(size) for size in sizes]


def plan_of(chosen: SimpleNamespace) -> Plan:
    adam = chosen.solver == "adam"
    rule = Rule(
        momentum=float(chosen.beta_1 if adam else chosen.momentum),
        nesterov=bool(chosen.nesterovs_momentum),
        beta_2=float(chosen.beta_2),
        epsilon=float(chosen.epsilon),
        alpha=float(chosen.alpha),
        decay=float(chosen.weight_decay),
        averaging=float(chosen.averaging),
    )
    return Plan(
        mode=ADAM if adam else SGD,
        rule=rule,
        batch_size=int(chosen.batch_size),
        epochs=int(chosen.max_iter),
        rate=float(chosen.learning_rate_init),
        schedule=chosen.learning_rate,
        power=float(chosen.power_t),
        dropout=float(chosen.dropout),
        shuffle=bool(chosen.shuffle),
        patience=chosen.n_iter_no_change,
        tol=float(chosen.tol),
        refit=chosen.refit,
        tempered=chosen.tempered,
    )


def search_of(chosen: SimpleNamespace) -> Search:
    return Search(
        solver=chosen.solver,
        alpha=float(chosen.alpha),
        iterations=int(chosen.max_iter),
        patience=chosen.n_iter_no_change,
        tol=float(chosen.tol),
        step=float(chosen.learning_rate_init),
        n_restarts=int(chosen.n_restarts),
        temperature=float(chosen.temperature),
        population_size=int(chosen.population_size),
    )
