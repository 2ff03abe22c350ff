"""Every learner with its defaults, through every interface, beside itself: what stands out is a gap."""

import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

import inducer
from benchmarks.cases import documents, mostly_zero
from benchmarks.measure import Options, print_header, print_row
from inducer.catalog import CATALOG, Learner
from inducer.table import Schema, as_table

_MOST_PREDICTED = 20_000


def measurements(n_rows: int, n_columns: int = 12) -> tuple[pd.DataFrame, np.ndarray]:
    """Skewed, rounded and correlated columns, and an amount that depends on five of them."""
    random = np.random.default_rng(1)
    X = random.normal(size=(n_rows, n_columns)) + 0.5 * random.normal(size=(n_rows, 1))
    amount = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] - np.abs(X[:, 4]) + random.normal(0, 0.5, n_rows)
    X[:, ::3], X[:, 1::4] = np.exp(X[:, ::3]), X[:, 1::4].round(1)
    return pd.DataFrame(X).add_prefix("m"), amount


def orders(n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Strings of 3 to 3,000 levels, a date and numbers with gaps."""
    random = np.random.default_rng(2)
    frame, amount = measurements(n_rows, 5)
    for n_levels in 3, 8, 40, 300, 3000:
        codes = random.zipf(1.3, n_rows) % n_levels
        frame[f"c{n_levels}"] = np.char.add("kind-", codes.astype(str))
        amount += random.normal(size=n_levels)[codes]
    frame["day"] = np.datetime64("2020-01-01", "us") + random.integers(0, 1000, n_rows) * np.timedelta64(1, "D")
    frame.loc[random.random(n_rows) < 0.1, "m3"] = np.nan
    return frame, amount


def reviews(n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    texts, topic = documents(n_rows * 4 // 5, 40, 2)
    return pd.DataFrame({"review": texts[:, 0]}), topic + np.random.default_rng(3).normal(0, 0.1, n_rows)


def counts(n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    X, y = mostly_zero(n_rows * 4 // 5, 400)
    return pd.DataFrame(X).add_prefix("w"), y + np.random.default_rng(4).normal(0, 0.1, n_rows)


INTERFACES: dict[str, Callable[[pd.DataFrame], Any]] = {
    "array": lambda frame: np.ascontiguousarray(frame),
    "pandas": lambda frame: frame,
    "polars": lambda frame: pl.DataFrame({name: column.to_numpy() for name, column in frame.items()}),
    "sparse": lambda frame: sparse.csr_array(frame.to_numpy()),
}
# Each table's maker, classes and interfaces.
TABLES: dict[str, tuple[Callable[[], Any], int, tuple[str, ...]]] = {
    "200": (lambda: measurements(200), 2, ("array", "pandas", "polars")),
    "20000": (lambda: measurements(20_000), 2, ("array", "pandas", "polars")),
    "wide": (lambda: measurements(2_000, 800), 2, ("array", "pandas", "polars")),
    "orders": (lambda: orders(20_000), 2, ("pandas", "polars")),
    "reviews": (lambda: reviews(5_000), 2, ("pandas",)),
    "50-classes": (lambda: measurements(10_000), 50, ("array",)),
    "counts": (lambda: counts(5_000), 2, ("array", "sparse")),
    "2000000": (lambda: measurements(2_000_000), 2, ("array",)),
}


def estimator_and_target(learner: Learner, amount: np.ndarray, n_classes: int) -> tuple[Any, np.ndarray]:
    if "classification" not in learner.estimators:
        return learner.estimators["regression"](), amount
    return learner.estimators["classification"](), pd.qcut(amount, n_classes, labels=False)


def _milliseconds(task: Callable[[], Any], most_turns: int = 3) -> str:
    """The best of a few turns. A long task gets one."""
    times: list[float] = []
    while len(times) < most_turns and sum(times) < 0.1:
        start = time.perf_counter()
        task()
        times.append(time.perf_counter() - start)
    return f"{float(f'{1000 * min(times):.3g}'):,g}"


def _timings(model: Any, X: Any, y: np.ndarray, path: Path) -> list[str]:
    some, one = X[:_MOST_PREDICTED], X[:1]
    return [
        _milliseconds(lambda: model.fit(X, y)),
        _milliseconds(lambda: model.predict(some)),
        _milliseconds(lambda: model.predict(one), 200),
        _milliseconds(lambda: inducer.save(model, path)),
        _milliseconds(lambda: inducer.load(path)),
        _milliseconds(lambda: inducer.explain(model, one)),
        f"{path.stat().st_size / 1e6:.2g}",
    ]


def run(options: Options) -> None:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for table in options.among(TABLES):
            make, n_classes, interfaces = TABLES[table]
            frame, amount = make()
            inputs = {interface: INTERFACES[interface](frame) for interface in interfaces}
            work = ["Fit", f"Predict {min(len(frame), _MOST_PREDICTED):,}", "One row", "Save", "Load", "Explain"]
            title = "Milliseconds on {}, {:,} x {}".format(table, *frame.shape)
            print_header(title, ["Learner", "Input", *work, "File MB"])
            schema = Schema.learn(as_table(frame))
            size = len(frame), int(np.maximum(schema.n_levels, 1).sum())
            for name in options.learners or [name for name in CATALOG if not CATALOG[name].unsuited(*size)]:
                model, y = estimator_and_target(CATALOG[name], amount, n_classes)
                for interface, X in inputs.items():
                    try:
                        print_row([name, interface, *_timings(model, X, y, Path(folder, "model.inducer"))])
                    except inducer.InputError as refusal:
                        print_row([name, interface, str(refusal)])
