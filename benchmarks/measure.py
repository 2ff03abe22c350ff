"""Racing estimators on a table, and printing the ratios."""

import ctypes
import gc
import multiprocessing
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
from sklearn.base import clone

from benchmarks.cases import Case, load

_STATUS = Path("/proc/self/status")
_SECONDS_PER_RACE = 3.0


@dataclass(frozen=True)
class Options:
    cases: Sequence[str]
    memory: bool

    def among(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not self.cases or name in self.cases]


@dataclass
class Entrant:
    name: str
    model: Any
    case: Case
    figures: dict[str, float] = field(default_factory=dict)


def default_score(model: Any, case: Case) -> float:
    return model.score(case.X_test, case.y_test)


def race(
    title: str,
    names: Sequence[str],
    entrants_for: Callable[[Case], list[Entrant]],
    options: Options,
    score: tuple[str, Callable[[Any, Case], float]] = ("accuracy or R2", default_score),
) -> None:
    """Print a Markdown table. The first entrant is ours; each ratio is the fastest peer's time over ours."""
    header = ["Table", "Rows x columns", "Fit s", "Fit", "Predict", "One row", score[0], "Peak MB"]
    print(f"\n{title}\n\n| {' | '.join(header)} |")
    print("|---" * 8 + "|")
    ratios = []
    for name in options.among(names):
        ours, *peers = entrants = entrants_for(load(name))
        _measure(entrants, score[1], options.memory)
        fastest = [min(peers, key=lambda peer: peer.figures[work]) for work in ("fit", "predict", "row")]
        ratios.append(
            [
                peer.figures[work] / ours.figures[work]
                for peer, work in zip(fastest, ("fit", "predict", "row"), strict=True)
            ]
        )
        cells = [
            f"{ratio:.1f}x{f' {peer.name}' * (len(peers) > 1)}" for ratio, peer in zip(ratios[-1], fastest, strict=True)
        ]
        scores = ", ".join(f"{each.figures['score']:.4f}" for each in entrants)
        memory = ", ".join(f"{each.figures['memory']:.1f}" for each in entrants if "memory" in each.figures)
        size = "{:,} x {}".format(*ours.case.X.shape)
        print(
            f"| {name} | {size} | {ours.figures['fit']:.3g} | {' | '.join(cells)} | {scores} | {memory} |", flush=True
        )
    if ratios:
        means = " | ".join(f"**{geometric_mean(column):.1f}x**" for column in zip(*ratios, strict=True))
        print(f"| geometric mean | | | {means} | | |")
        print(f"\nScores and memory, in order: {', '.join(e.name for e in entrants)}.")


def _measure(entrants: list[Entrant], score: Callable[[Any, Case], float], memory: bool) -> None:
    for entrant in entrants:
        _warm_up(entrant.model, entrant.case)
    _time_in_turn(entrants, "fit", lambda each: each.model.fit(each.case.X, each.case.y))
    _time_in_turn(entrants, "predict", lambda each: each.model.predict(each.case.X_test))
    rows = {each.name: each.case.X_test[:1] for each in entrants}
    _time_in_turn(entrants, "row", lambda each: each.model.predict(rows[each.name]), calls=20)
    for entrant in entrants:
        entrant.figures["score"] = score(entrant.model, entrant.case)
        if memory and _STATUS.exists():
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                entrant.figures["memory"] = pool.apply(_peak_megabytes, (clone(entrant.model), entrant.case))


def _time_in_turn(entrants: list[Entrant], work: str, task: Callable[[Entrant], Any], calls: int = 1) -> None:
    """The median of up to nine turns each. The pause lets a peer's OpenMP threads stop spinning."""
    times: list[list[float]] = [[] for _ in entrants]
    while len(times[0]) < 9 and sum(map(sum, times)) * calls < _SECONDS_PER_RACE:
        for entrant, taken in zip(entrants, times, strict=True):
            time.sleep(0.02)
            start = time.perf_counter()
            for _ in range(calls):
                task(entrant)
            taken.append((time.perf_counter() - start) / calls)
    for entrant, taken in zip(entrants, times, strict=True):
        entrant.figures[work] = median(taken)


def _warm_up(model: Any, case: Case) -> None:
    """Load code and start threads, on a few rows of every class."""
    rows = np.arange(min(len(case.y), 150_000 // case.X.shape[1], 8000))
    if not case.regression:
        rows = np.union1d(rows, np.unique(case.y, return_index=True)[1])
    X = case.X.iloc[rows] if hasattr(case.X, "iloc") else case.X[rows]
    clone(model).fit(X, case.y[rows]).predict(X)


def _peak_megabytes(model: Any, case: Case) -> float:
    """How far one fit raises the resident memory of a new, warmed process. Linux only."""

    def kilobytes(name: str) -> int:
        return int(re.findall(rf"{name}:\s*(\d+)", _STATUS.read_text())[0])

    _warm_up(model, case)
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    _STATUS.with_name("clear_refs").write_text("5")
    before = kilobytes("VmRSS")
    model.fit(case.X, case.y)
    return (kilobytes("VmHWM") - before) / 1000
