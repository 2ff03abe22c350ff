"""Cross-validating the candidates, and dropping the weak ones early."""

import itertools
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from inducer._threads import OutOfTime, time_limit
from inducer.catalog import CATALOG
from inducer.errors import InputError
from inducer.selection.candidates import Candidate, Omission
from inducer.selection.dataset import Dataset
from inducer.selection.mixing import mix_weights, row_losses
from inducer.selection.options import JobOptions
from inducer.selection.runners import Runner, Task, open_runner
from inducer.selection.splits import Fold
from inducer.selection.trials import Run, Trial, join_trials

Progress = Callable[[str, int, int], None]  # What is being fitted, fits done, fits in all.

_FINALISTS = 3  # Where a fit is large.
_NEAR = 0.02  # A share of the leader's loss.


@dataclass
class Search:
    runs: list[Run] = field(default_factory=list)  # Only candidates that finished every fold.
    folds: list[Fold] = field(default_factory=list)
    failed: list[Omission] = field(default_factory=list)
    skipped: list[Omission] = field(default_factory=list)
    stopped_by: str | None = None  # "the budget" or "Ctrl-C"

    @property
    def rows(self) -> np.ndarray:
        """The rows that each run's outputs are for."""
        return np.concatenate([fold.test for fold in self.folds])


def search(
    candidates: list[Candidate],
    data: Dataset,
    folds: list[Fold],
    first: list[Fold],
    options: JobOptions,
    deadline: float | None,
    progress: Progress,
) -> Search:
    """All candidates run the `first` round, if there is one, and those that may still matter run the folds."""
    every, heats = list(folds), [list(range(len(folds)))]
    if first and len(candidates) > _FINALISTS:
        every += [] if first[0] is folds[0] else first
        heats.insert(0, [0 if first[0] is folds[0] else len(folds)])
    race = _Race(data, every, candidates, progress)
    with (
        warnings.catch_warnings(action="ignore"),  # The winner repeats any that matter when it is fitted.
        open_runner(data, every, len(folds) == 1, options.jobs, options.scheduler) as runner,
    ):
        try:
            race.run(runner, heats, deadline)
        except OutOfTime:
            race.stop("the budget")
        except KeyboardInterrupt:
            if not race.finishers():
                raise
            options.on_interrupt()
            race.stop("Ctrl-C")
    if not race.found.runs:
        failure = race.found.failed[0]
        raise InputError(f"No learner could be fitted. The first, {failure.learner}, said: {failure.reason}")
    return race.found


class _Race:
    def __init__(self, data: Dataset, folds: list[Fold], candidates: list[Candidate], progress: Progress) -> None:
        self.found = Search()
        self._data, self._folds, self._standing, self._progress = data, folds, candidates, progress
        self._trials: dict[Task, Trial | str] = {}
        self._heats: list[list[int]] = []  # Those begun, each as the numbers of its folds.
        self._n_tasks, self._counter = 0, itertools.count(1)

    def run(self, runner: Runner, heats: list[list[int]], deadline: float | None) -> None:
        for heat in heats:
            if self._heats:
                self._narrow()
            self._heats.append(heat)
            tasks = [(one, number) for one in self._standing for number in heat if (one, number) not in self._trials]
            self._progress("the learners", self._n_tasks, self._n_tasks + len(tasks) + 1)
            self._n_tasks += len(tasks)
            while tasks and deadline is not None and not self.finishers():  # However short, a budget gives a model.
                runner([task for task in tasks if task[0] is tasks[0][0]], self._receive)
                tasks = [task for task in tasks if task[0] is not tasks[0][0]]
            with time_limit(deadline):
                runner(tasks, self._receive)
            self._collect(heat)

    def stop(self, cause: str) -> None:
        """Fall back on the latest round that some candidate finished."""
        self.found.stopped_by = cause
        self._collect(next(heat for heat in reversed(self._heats) if self._finished(heat)))

    def finishers(self) -> bool:
        return any(map(self._finished, self._heats))

    def _finished(self, heat: list[int]) -> list[Candidate]:
        trials = self._trials
        return [one for one in self._standing if all(isinstance(trials.get((one, at)), Trial) for at in heat)]

    def _receive(self, task: Task, trial: Trial | str) -> None:
        self._trials[task] = trial
        self._progress(task[0].learner, next(self._counter), self._n_tasks + 1)

    def _collect(self, heat: list[int]) -> None:
        found, folds, runs = self.found, [self._folds[at] for at in heat], []
        for one in list(self._standing):
            trials = [self._trials.get((one, at)) for at in heat]
            if reasons := [trial for trial in trials if isinstance(trial, str)]:
                self._drop(one, found.failed, reasons[0])
            elif None in trials:
                self._drop(one, found.skipped, f"{found.stopped_by} ended the search before it had finished")
            else:
                runs.append(join_trials(self._data, one, folds, [t for t in trials if isinstance(t, Trial)]))
        found.runs, found.folds = runs, folds

    def _drop(self, candidate: Candidate, into: list[Omission], reason: str) -> None:
        self._standing = [one for one in self._standing if one is not candidate]
        into.append(Omission(candidate.learner, candidate.params, reason))

    def _narrow(self) -> None:
        """Keep what an ensemble would use and what is near the leader, the best first, and what costs little."""
        runs, tested = self.found.runs, self._data.take(self.found.rows)
        if not runs:
            return
        losses = np.array([row_losses(run.outputs, tested) for run in runs])
        means, weights = losses.mean(axis=1), mix_weights([run.outputs for run in runs], tested)
        noise = (losses - losses[means.argmin()]).std(axis=1) / np.sqrt(len(tested))
        wanted = (weights > 0) | (means - means.min() <= np.maximum(noise, _NEAR * means.min()))
        order = [at for at in np.lexsort((means, -weights, means > means.min())).tolist() if wanted[at]]
        learners = [run.candidate.learner for run in runs]
        best_of = {learners[at]: at for at in np.argsort(-means, kind="stable").tolist()}
        quick = [at for learner, at in best_of.items() if not CATALOG[learner].slow and at not in order]
        kept = order[:_FINALISTS] if self._heats[0] != [0] else order + quick[::-1]
        for at, run in enumerate(runs):
            if at not in kept:
                behind = f"{means[at] / max(means.min(), 1e-300) - 1:.0%} above the leader's"
                self._drop(run.candidate, self.found.skipped, f"dropped after a first round, with a loss {behind}")
        self._standing = [runs[at].candidate for at in kept]
