"""Cross-validating the candidates, and dropping the weak ones early."""

import itertools
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from inducer._clock import working_time
from inducer._threads import OutOfTime, time_limit
from inducer.errors import InputError
from inducer.selection.candidates import Candidate, Omission
from inducer.selection.dataset import Dataset
from inducer.selection.mixing import mix_weights, row_losses
from inducer.selection.options import JobOptions
from inducer.selection.runners import Runner, Task, open_runner
from inducer.selection.splits import FirstRound, Fold
from inducer.selection.trials import TIME_GROWTH, Run, Trial, join_trials

Progress = Callable[[str, int, int], None]  # What is being fitted, fits done, fits in all.

_FINALISTS = 3  # Where a fit is large.
_NEAR = 0.02  # A share of the leader's loss.
_LEAST_WEIGHT = 0.1  # In a first round's ensemble. A lighter member is seldom in the final one.


@dataclass
class Search:
    runs: list[Run] = field(default_factory=list)  # Only candidates that finished every fold.
    folds: list[Fold] = field(default_factory=list)
    failed: list[Omission] = field(default_factory=list)
    skipped: list[Omission] = field(default_factory=list)
    stopped_by: str | None = None  # "the budget" or "Ctrl-C"
    on_sample: bool = False  # Whether it got no further than the first round of a large table.

    @property
    def rows(self) -> np.ndarray:
        """The rows that each run's outputs are for."""
        return np.concatenate([fold.test for fold in self.folds])


def search(
    candidates: list[Candidate],
    data: Dataset,
    folds: list[Fold],
    first: FirstRound | None,
    options: JobOptions,
    deadline: float | None,
    progress: Progress,
) -> Search:
    """All candidates run the `first` round, if there is one, and those that may still matter run the folds."""
    sample = first.folds if first and first.size == "large" else []
    if len(candidates) <= _FINALISTS and not (sample and deadline):
        first = None
    every = folds + sample
    lone = range(len(folds) if len(folds) > 1 else 0, len(every))  # A fold that is a whole round keeps its models.
    race = _Race(data, every, candidates, progress)
    with (
        warnings.catch_warnings(action="ignore"),  # The winner repeats any that matter when it is fitted.
        open_runner(data, every, lone, options.jobs, options.scheduler) as runner,
    ):
        try:
            if first is not None:
                race.run_first_round(runner, first, len(folds), deadline)
            race.run_round(runner, range(len(folds)), deadline)
        except OutOfTime:
            race.stop("the budget")
        except KeyboardInterrupt:
            if not race.has_finishers():
                raise
            options.on_interrupt()
            race.stop("Ctrl-C")
    found = race.found
    if not found.runs:
        raise InputError(
            f"No learner could be fitted. The first, {found.failed[0].learner}, said: {found.failed[0].reason}"
        )
    found.on_sample = bool(sample) and found.folds[0] is sample[0]
    return found


class _Race:
    """A round is the numbers of its folds. No trial is run twice, though its fold may be in both rounds."""

    def __init__(self, data: Dataset, folds: list[Fold], candidates: list[Candidate], progress: Progress) -> None:
        self.found = Search()
        self._data, self._folds, self._standing, self._progress = data, folds, candidates, progress
        self._trials: dict[Task, Trial | str] = {}
        self._rounds: list[range] = []  # Those begun.
        self._n_tasks, self._counter = 0, itertools.count(1)

    def run_first_round(self, runner: Runner, first: FirstRound, n_folds: int, deadline: float | None) -> None:
        """On a sample, it leaves time for the final fit, and raises OutOfTime if the full folds cannot be finished."""
        numbers = range(len(self._folds))[-len(first.folds) :]
        if deadline is None or first.size != "large":
            self.run_round(runner, numbers, deadline)
            self._narrow(first.size)
            return
        start, growth = working_time(), len(self._folds[n_folds - 1].train) / len(first.folds[0].train)
        self.run_round(runner, numbers, start + (deadline - start) * (1 + 1 / growth) / 2)
        work, elapsed = sum(run.seconds for run in self.found.runs), working_time() - start
        self._narrow(first.size)
        share = sum(run.seconds for run in self.found.runs if run.candidate in self._standing) / (work or 1)
        if self._standing and working_time() + elapsed * share * n_folds * growth**TIME_GROWTH > deadline:
            raise OutOfTime

    def run_round(self, runner: Runner, numbers: range, deadline: float | None) -> None:
        self._rounds.append(numbers)
        tasks = [(one, number) for one in self._standing for number in numbers if (one, number) not in self._trials]
        self._progress("the learners", self._n_tasks, self._n_tasks + len(tasks) + 1)
        self._n_tasks += len(tasks)
        while tasks and deadline is not None and not self.has_finishers():  # However short, a budget gives a model.
            runner([task for task in tasks if task[0] is tasks[0][0]], self._receive)
            tasks = [task for task in tasks if task[0] is not tasks[0][0]]
        with time_limit(deadline):
            runner(tasks, self._receive)
        self._collect(numbers)

    def stop(self, cause: str) -> None:
        """Fall back on the latest round that some candidate finished."""
        self.found.stopped_by = cause
        self._collect(next(numbers for numbers in reversed(self._rounds) if self._any_finished(numbers)))

    def has_finishers(self) -> bool:
        return any(map(self._any_finished, self._rounds))

    def _any_finished(self, numbers: range) -> bool:
        return any(all(isinstance(self._trials.get((one, at)), Trial) for at in numbers) for one in self._standing)

    def _receive(self, task: Task, trial: Trial | str) -> None:
        self._trials[task] = trial
        self._progress(task[0].learner, next(self._counter), self._n_tasks + 1)

    def _collect(self, numbers: range) -> None:
        found, folds, runs = self.found, [self._folds[at] for at in numbers], []
        for one in self._standing:
            trials = [self._trials.get((one, at)) for at in numbers]
            if reasons := [trial for trial in trials if isinstance(trial, str)]:
                found.failed.append(one.omitted(reasons[0]))
            elif None in trials:
                found.skipped.append(one.omitted(f"{found.stopped_by} ended the search before it had finished"))
            else:
                runs.append(join_trials(self._data, one, folds, [t for t in trials if isinstance(t, Trial)]))
        found.runs, found.folds, self._standing = runs, folds, [run.candidate for run in runs]

    def _narrow(self, size: str) -> None:
        if not (runs := self.found.runs):
            return
        tested = self._data.without_inputs().take(self.found.rows)
        losses = np.array([row_losses(run.outputs, tested) for run in runs])
        means, kept = losses.mean(axis=1), _contenders(runs, losses, tested)
        kept = kept[:_FINALISTS] if size == "large" else kept + _also_rans(runs, means, kept, size == "small")
        for at in sorted(set(range(len(runs))) - set(kept)):
            behind = f"{means[at] / max(means.min(), 1e-300) - 1:.0%} above the leader's"
            self.found.skipped.append(runs[at].candidate.omitted(f"dropped after a first round, with a loss {behind}"))
        self._standing = [runs[at].candidate for at in kept]


def _contenders(runs: list[Run], losses: np.ndarray, tested: Dataset) -> list[int]:
    """The places of the leader, of what an ensemble would use, and of what is near the leader, in that order."""
    means, weights = losses.mean(axis=1), mix_weights([run.outputs for run in runs], tested, _LEAST_WEIGHT)
    noise = (losses - losses[means.argmin()]).std(axis=1) / np.sqrt(len(tested))
    wanted = (weights > 0) | (means - means.min() <= np.maximum(noise, _NEAR * means.min()))
    return [at for at in np.lexsort((means, -weights, means > means.min())).tolist() if wanted[at]]


def _also_rans(runs: list[Run], losses: np.ndarray, contenders: list[int], even_slow: bool) -> list[int]:
    """The best setting of each other learner, so that the leaderboard shows it."""
    best: dict[str, int] = {}
    for at in np.argsort(losses, kind="stable").tolist():
        best.setdefault(runs[at].candidate.learner, at)
    return [at for at in best.values() if at not in contenders and (even_slow or not runs[at].candidate.is_slow)]
