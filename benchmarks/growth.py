"""How each learner's time and peak memory grow at ten times the rows."""

import time
import warnings

import numpy as np

from benchmarks.cases import Case
from benchmarks.everything import estimator_and_target, measurements
from benchmarks.measure import Options, peak_megabytes, print_header, print_row
from inducer.catalog import CATALOG


def run(options: Options) -> None:
    print_header(
        "Each learner with its defaults on 12 numeric columns, and on ten times the rows",
        ["Learner", "Rows", "Fit s", "Times as long", "Peak MB", "Times as much", "Over the table's size"],
    )
    for name in options.learners or CATALOG:
        most_rows = 20_000 if CATALOG[name].most_rows < 50_000 else 200_000
        seconds, peaks = [], []
        for n_rows in most_rows // 10, most_rows:
            frame, amount = measurements(n_rows)
            model, y = estimator_and_target(CATALOG[name], amount, 2)
            X = np.ascontiguousarray(frame)
            with warnings.catch_warnings(action="ignore"):
                model.fit(X[:2000], y[:2000])
                start = time.perf_counter()
                model.fit(X, y)
            seconds.append(time.perf_counter() - start)
            peaks.append(max(0.1, peak_megabytes(model, Case(name, X, y, X, y))) if options.memory else np.nan)
        figures = seconds[1], seconds[1] / seconds[0], peaks[1], peaks[1] / peaks[0], peaks[1] * 1e6 / X.nbytes
        print_row([name, f"{most_rows:,}", *(f"{figure:.3g}" for figure in figures)])
