"""Racing estimators on a table, and printing the ratios."""

import ctypes
import gc
import multiprocessing
import re
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import geometric_mean, median_low
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.cases import Case, load

_WORKS = "fit", "predict", "row"
_STATUS = Path("/proc/self/status")
_PROCESSES = multiprocessing.get_context("forkserver" if _STATUS.exists() else "spawn")
multiprocessing.set_forkserver_preload(["benchmarks.measure", "inducer.catalog"])  # to import these only once


@dataclass(frozen=True)
class Options:
    cases: Sequence[str]
    memory: bool
    learners: Sequence[str] = ()
    seconds: float = 3.0  # after which no new turn of fitting starts

    def among(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not self.cases or name in self.cases]


@dataclass
class Entrant:
    name: str
    model: Any
    case: Case
    figures: dict[str, float] = field(default_factory=dict)


def standardised(case: Case, *, target: bool = False) -> Case:
    """What every entrant is given, so that all solve one problem: an array, or a frame that keeps its categories."""
    if target:
        case = replace(
            case, y=(case.y - case.y.mean()) / case.y.std(), y_test=(case.y_test - case.y.mean()) / case.y.std()
        )
    if sparse.issparse(case.X):
        return case
    if isinstance(case.X, np.ndarray):
        mean, spread = case.X.mean(axis=0), case.X.std(axis=0)
        X, X_test = ((rows - mean) / np.where(spread > 0, spread, 1) for rows in (case.X, case.X_test))
    else:
        numbers = case.X.select_dtypes("number")
        mean, spread = numbers.mean(), numbers.std(ddof=0).replace(0, 1)
        X, X_test = (
            rows.assign(**dict(((rows[numbers.columns] - mean) / spread).items())) for rows in (case.X, case.X_test)
        )
    return replace(case, X=X, X_test=X_test)


def encoder_for(case: Case) -> Any:
    """The least that a peer needs to take a frame: one-hot categories and, if there are gaps, filling and flagging."""
    is_category = (case.X.dtypes == "category").to_numpy()
    gappy = any(rows.loc[:, ~is_category].isna().any(axis=None) for rows in (case.X, case.X_test))
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False), is_category
    return make_column_transformer(levels, remainder=SimpleImputer(add_indicator=True) if gappy else "passthrough")


def on_one_input(case: Case, ours: Any, peers: dict[str, Any]) -> list[Entrant]:
    """Encoding a frame is timed on both sides."""
    if isinstance(case.X, pd.DataFrame):
        peers = {name: make_pipeline(encoder_for(case), model) for name, model in peers.items()}
    return [Entrant(name, model, case) for name, model in {"inducer": ours, **peers}.items()]


def default_score(model: Any, case: Case) -> float:
    return model.score(case.X_test, case.y_test)


def print_header(title: str, headings: Sequence[str]) -> None:
    print(f"\n{title}\n")
    print_row(headings)
    print("|---" * len(headings) + "|")


def print_row(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def race(
    title: str,
    names: Sequence[str],
    entrants_for: Callable[[Case], list[Entrant]],
    options: Options,
    score: tuple[str, Callable[[Any, Case], float]] = ("accuracy or R2", default_score),
) -> None:
    """Print a Markdown table. The first entrant is ours; each ratio is the fastest peer's time over ours."""
    header = ["Table", "Rows x columns", "Fit s", "Fit", "Predict", "One row", score[0], "Peak MB"]
    print_header(title, header)
    ratios: dict[str, list[float]] = {work: [] for work in _WORKS}
    for name in options.among(names):
        ours, *peers = entrants = entrants_for(load(name))
        _measure(entrants, score[1], options)
        cells = [_compare(ours, peers, work, ratios[work]) for work in _WORKS]
        scores = ", ".join(f"{each.figures['score']:.4f}" for each in entrants)
        memory = ", ".join(f"{each.figures['memory']:.1f}" for each in entrants if "memory" in each.figures)
        print_row([name, "{:,} x {}".format(*ours.case.X.shape), f"{ours.figures['fit']:.3g}", *cells, scores, memory])
    if ratios["fit"]:
        means = (f"**{geometric_mean(column):.1f}x**" if column else "" for column in ratios.values())
        print_row(["geometric mean", "", "", *means, "", ""])
        print(f"\nScores and memory, in order: {', '.join(each.name for each in entrants)}.")


def _compare(ours: Entrant, peers: list[Entrant], work: str, ratios: list[float]) -> str:
    """Adds the ratio to `ratios`. One row of a frame against one of a ready-made array is only shown, in brackets."""
    peer = min(peers, key=lambda each: each.figures[work])
    ratio = peer.figures[work] / ours.figures[work]
    if work == "row" and type(peer.case.X) is not type(ours.case.X):
        return f"({ratio:.1f}x)"
    ratios.append(ratio)
    return f"{ratio:.1f}x{f' {peer.name}' * (len(peers) > 1)}"


def _measure(entrants: list[Entrant], score: Callable[[Any, Case], float], options: Options) -> None:
    for entrant in entrants:
        _warm_up(entrant.model, entrant.case)
    time_in_turn(entrants, "fit", lambda each: each.model.fit(each.case.X, each.case.y), options.seconds)
    time_in_turn(entrants, "predict", lambda each: each.model.predict(each.case.X_test), options.seconds / 3)
    rows = {each.name: each.case.X_test[:1] for each in entrants}
    time_in_turn(entrants, "row", lambda each: each.model.predict(rows[each.name]), options.seconds / 8, calls=20)
    for entrant in entrants:
        entrant.figures["score"] = score(entrant.model, entrant.case)
        if options.memory:
            entrant.figures["memory"] = peak_megabytes(entrant.model, entrant.case)


def time_in_turn(
    entrants: list[Entrant], work: str, task: Callable[[Entrant], Any], seconds: float, calls: int = 1
) -> None:
    """The median of up to nine turns each. A peer that is far behind another after two turns gets no more."""
    times: list[list[float]] = [[] for _ in entrants]
    end = time.perf_counter() + seconds
    for turn in range(9):
        behind = 3 * min(map(min, times[1:])) if turn >= 2 else np.inf
        for entrant, taken in zip(entrants, times, strict=True):
            if entrant is entrants[0] or min(taken, default=0) <= behind:
                taken.append(_seconds(task, entrant, calls))
        if time.perf_counter() > end and (turn or time.perf_counter() > end + 3):  # A first turn may have compiled.
            break
    for entrant, taken in zip(entrants, times, strict=True):
        entrant.figures[work] = median_low(taken)


def _seconds(task: Callable[[Entrant], Any], entrant: Entrant, calls: int) -> float:
    _await_quiet()
    start = time.perf_counter()
    for _ in range(calls):
        task(entrant)
    return (time.perf_counter() - start) / calls


def _await_quiet() -> None:
    """OpenBLAS's threads spin for a tenth of a second after their work, and take a core from the next entrant."""
    for _ in range(20):
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.002:
            return


def _warm_up(model: Any, case: Case) -> None:
    """Load code and start threads, on a few rows of every class."""
    rows = np.arange(min(len(case.y), 150_000 // case.X.shape[1], 8000))
    if not case.regression:
        rows = np.union1d(rows, np.unique(case.y, return_index=True)[1])
    X = case.X.iloc[rows] if hasattr(case.X, "iloc") else case.X[rows]
    fitted = clone(model).fit(X, case.y[rows])
    fitted.predict(X)
    fitted.predict(X[:1])


def peak_megabytes(model: Any, case: Case) -> float:
    """How far one fit raises the resident memory of a new, warmed process. Only Linux tells."""
    if not _STATUS.exists():
        return np.nan
    with _PROCESSES.Pool(1) as pool:
        return pool.apply(_peak_in_this_process, (clone(model), case))


def _peak_in_this_process(model: Any, case: Case) -> float:
    def kilobytes(name: str) -> int:
        return int(re.findall(rf"{name}:\s*(\d+)", _STATUS.read_text())[0])

    warnings.simplefilter("ignore")  # the timed fit has given them
    _warm_up(model, case)
    gc.collect()
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)  # only glibc has it
    _STATUS.with_name("clear_refs").write_text("5")
    before = kilobytes("VmRSS")
    model.fit(case.X, case.y)
    return (kilobytes("VmHWM") - before) / 1000
