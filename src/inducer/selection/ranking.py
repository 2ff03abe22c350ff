"""Ranking the runs and their ensemble, choosing among them, and estimating how good that choice is."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from inducer.errors import InputError
from inducer.estimators.blend import Finish
from inducer.selection.candidates import holds_rows
from inducer.selection.dataset import Dataset
from inducer.selection.goal import Goal
from inducer.selection.metrics import Metric, Outcome, jackknife_error
from inducer.selection.mixing import best_sharpness, costs_for_f1, mix_weights, mixed, mixes_clearly_better
from inducer.selection.options import JobOptions
from inducer.selection.trials import Run

ENSEMBLE = "ensemble"
_FEWEST_ROWS_TO_MIX = 50


@dataclass(frozen=True)
class Entry:
    learner: str
    params: dict[str, Any]
    score: float
    std_error: float
    seconds: float


@dataclass(frozen=True, eq=False)
class Pick:
    """Some runs with their weights, the heaviest first."""

    runs: list[Run]
    weights: list[float]
    finish: Finish
    mixed: bool = False
    eligible: bool = True  # See `Judge._eligible`.

    def outcome(self, tested: Dataset, rows: Any, train_rows: int) -> Outcome:
        """For `rows` of the tested ones."""
        classifies, some = bool(tested.target.classes), tested.take(rows)
        outputs = self.finish.calibrated(mixed((run.outputs[rows] for run in self.runs), self.weights), classifies)
        if classifies:
            return some.outcome(self.finish.choices(outputs), outputs, train_rows)
        return some.outcome(outputs[:, 0], outputs[:, :0], train_rows)


@dataclass(frozen=True, eq=False)
class Ranking:
    leaderboard: list[Entry]  # Best first; of equals, the simpler.
    chosen: Entry
    simplest: Entry  # Of those within one standard error of the best.
    pick: Pick
    best_single: Run
    outcome: Outcome  # Each block of rows, answered by what the other blocks would have chosen.


class Judge:
    """`tested` are the rows that the runs answered, and `blocks` cuts them into parts that are independent."""

    def __init__(self, train: Dataset, rows: np.ndarray, blocks: np.ndarray, goal: Goal, options: JobOptions) -> None:
        self._tested, self._blocks = train.without_inputs().take(rows), blocks
        self._goal, self._prefer = goal, options.prefer
        self._shuns_rows = options.prefer == "accurate" and not options.learners
        self._prior, self._train_rows = np.array(train.prior()), len(train)

    def rank(self, runs: list[Run]) -> Ranking:
        everyone, metric = np.arange(len(self._tested)), self._goal.metric
        picks, scores = self._ranked(runs, everyone)
        if not picks:
            raise InputError(f"{metric.title} is undefined on these rows. Choose another --metric.")
        board = [self._entry(pick, score) for pick, score in zip(picks, scores, strict=True)]
        margin = board[0].std_error
        chosen, simplest = (_choose(picks, scores, metric, margin, prefer) for prefer in (self._prefer, "simple"))
        outcome = picks[chosen].outcome(self._tested, everyone, self._train_rows)
        best_single = next(pick.runs[0] for pick in picks if not pick.mixed)
        corrected = self._corrected(runs, margin, outcome)
        return Ranking(board, board[chosen], board[simplest], picks[chosen], best_single, corrected)

    def _ranked(self, runs: list[Run], rows: np.ndarray) -> tuple[list[Pick], list[float]]:
        metric, eligible = self._goal.metric, self._eligible(runs, rows)
        singles = sorted(runs, key=lambda run: run.candidate.simplicity)
        picks = [replace(self._pick([run], [1.0], rows, 1.0), eligible=run in eligible) for run in singles]
        if len({run.candidate.learner for run in eligible}) > 1 and len(self._tested) >= _FEWEST_ROWS_TO_MIX:
            picks.append(self._ensemble(eligible, rows))
        scored = [(pick, metric.score(pick.outcome(self._tested, rows, self._train_rows))) for pick in picks]
        scored = sorted((pair for pair in scored if math.isfinite(pair[1])), key=lambda pair: metric.loss(pair[1]))
        return [pick for pick, _ in scored], [score for _, score in scored]

    def _eligible(self, runs: list[Run], rows: np.ndarray) -> list[Run]:
        """Unasked, a model that holds training rows is used only for a clear gain: it is slow and not private."""
        others = [run for run in runs if not holds_rows(run.candidate.estimator)]
        if not (self._shuns_rows and 0 < len(others) < len(runs)):
            return runs
        every, fewer = ([run.outputs[rows] for run in some] for some in (runs, others))
        return runs if mixes_clearly_better(every, fewer, self._tested.take(rows)) else others

    def _ensemble(self, runs: list[Run], rows: np.ndarray) -> Pick:
        some, outputs = self._tested.take(rows), [run.outputs[rows] for run in runs]
        weights = mix_weights(outputs, some)
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)].tolist()
        sharpness = best_sharpness(mixed(outputs, weights), some, self._prior)
        return replace(self._pick([runs[at] for at in order], weights[order].tolist(), rows, sharpness), mixed=True)

    def _pick(self, runs: list[Run], weights: list[float], rows: np.ndarray, sharpness: float) -> Pick:
        pick = Pick(runs, weights, Finish(self._prior, sharpness, self._goal.costs))
        if not self._goal.tunes_threshold:
            return pick
        probabilities = pick.outcome(self._tested, rows, self._train_rows).probabilities
        costs = costs_for_f1(probabilities, self._tested.take(rows))
        return replace(pick, finish=pick.finish._replace(costs=costs))

    def _entry(self, pick: Pick, score: float) -> Entry:
        outcome = pick.outcome(self._tested, np.arange(len(self._tested)), self._train_rows)
        error = jackknife_error(self._goal.metric, outcome, self._blocks)
        seconds, candidate = round(sum(run.seconds for run in pick.runs), 3), pick.runs[0].candidate
        if not pick.mixed:
            return Entry(candidate.learner, candidate.params, score, error, seconds)
        shares: dict[str, Any] = {}
        for run, weight in zip(pick.runs, pick.weights, strict=True):
            shares[run.candidate.learner] = round(shares.get(run.candidate.learner, 0) + weight, 3)
        return Entry(ENSEMBLE, dict(sorted(shares.items(), key=lambda item: -item[1])), score, error, seconds)

    def _corrected(self, runs: list[Run], margin: float, outcome: Outcome) -> Outcome:
        """The winner's own answers flatter it, since they made it the winner. These rows have no say in the choice.

        A block also helped to train the models that answered the others, where a pattern that it shares with them by
        chance pays off once more. So its part in each score is taken out twice.
        """
        if (len(runs) == 1 and not self._goal.tunes_threshold) or not self._blocks.any():
            return outcome
        predicted, probabilities, metric = outcome.predicted.copy(), outcome.probabilities.copy(), self._goal.metric
        for block in np.unique(self._blocks):
            own = np.flatnonzero(self._blocks == block)
            picks, scores = self._ranked(runs, np.flatnonzero(self._blocks != block))
            if picks:
                overall = (metric.score(one.outcome(self._tested, slice(None), self._train_rows)) for one in picks)
                scores = [2 * score - whole for score, whole in zip(scores, overall, strict=True)]
                pick = picks[_choose(picks, scores, metric, margin, self._prefer)]
                part = pick.outcome(self._tested, own, self._train_rows)
                predicted[own], probabilities[own] = part.predicted, part.probabilities
        return replace(outcome, predicted=predicted, probabilities=probabilities)


def _choose(picks: list[Pick], scores: list[float], metric: Metric, margin: float, prefer: str) -> int:
    losses = list(map(metric.loss, scores))
    order = sorted(range(len(picks)), key=losses.__getitem__)
    singles = [at for at in order if not picks[at].mixed]
    if prefer == "accurate" or not singles:
        return min(order, key=lambda at: not picks[at].eligible)
    near = [at for at in singles if losses[at] <= min(losses) + margin]
    if prefer == "single" or not near:
        return singles[0]
    candidates = {at: picks[at].runs[0].candidate for at in near}
    return min(near, key=lambda at: (holds_rows(candidates[at].estimator), candidates[at].simplicity))
