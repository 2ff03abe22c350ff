"""Compiling the learners ahead of their use, by running the main job on a small made-up table."""

import warnings
from collections.abc import Iterable

import numpy as np

from inducer.catalog import CATALOG
from inducer.selection.apply import predict_table
from inducer.selection.job import run_job
from inducer.selection.options import JobOptions
from inducer.table import Table, as_table

_N_ROWS = 150


def warm_up(learners: Iterable[str]) -> None:
    """A path that only large or unusual tables take is still compiled when it is first needed."""
    table = _table()
    for learner in learners:
        for target, task in ("x0", "classification"), ("x1", "classification"), ("x2", "regression"):
            if task in CATALOG[learner].estimators:
                with warnings.catch_warnings(action="ignore"):
                    model = run_job(table, JobOptions(target, learners=[learner], jobs=1)).model
                predict_table(model, table.drop(target))


def _table() -> Table:
    """Two classes, three classes, an amount, numbers with gaps and a category of many levels."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(_N_ROWS, 4))
    signal = numbers.sum(axis=1)
    numbers[::9, 3] = np.nan
    words = [np.where(signal > 0, "yes", "no"), np.array(list("abc"))[np.digitize(numbers[:, 0], [-0.5, 0.5])]]
    columns = [*words, signal, *numbers.T, [f"town {row % 30}" for row in range(_N_ROWS)]]
    return as_table(np.array(columns, object).T)
