"""The main job: set a holdout aside, cross-validate the candidates on the rest, and test the winner once."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from inducer._clock import working_time
from inducer.estimators.base import Estimator
from inducer.estimators.blend import Finish
from inducer.estimators.tree import SingleTree
from inducer.guarantees.certificate import certificate_of, error_intervals
from inducer.guarantees.conformal import Calibration
from inducer.guarantees.copies import copies_caveat
from inducer.guarantees.occam import occam_bound
from inducer.guarantees.rows import NoGuarantee
from inducer.guarantees.tandem import tandem_bound
from inducer.guarantees.training import ASSUMES, TrainingBound
from inducer.selection import findings
from inducer.selection.assembly import affordable, assemble, grow, refit
from inducer.selection.assessment import DELTA, assess, baseline_outcome, calibrate_on, class_intervals
from inducer.selection.candidates import Candidate, list_candidates
from inducer.selection.card import ModelCard
from inducer.selection.dataset import Dataset, predict_with
from inducer.selection.findings import Finding
from inducer.selection.goal import Goal, set_goal
from inducer.selection.holdout import Split, split_rows, use_test_file
from inducer.selection.leaks import leaks, no_signal
from inducer.selection.options import JobOptions
from inducer.selection.outlook import GROUPED, PRECISION, SHARES, TOO_FEW, Outlook, Study, can_look_ahead, look_ahead
from inducer.selection.prepare import Prepared, prepare, resolve_names
from inducer.selection.ranking import Judge, Pick, Ranking
from inducer.selection.result import Comparison, FinalTest, Material, Result, RowCounts
from inducer.selection.search import Progress, Search, search
from inducer.selection.shift import profile_rows
from inducer.selection.splits import blocks_of, first_round, make_folds
from inducer.table import Schema, Table

_SEARCH_SHARE, _FITTING_SHARE = 0.7, 0.9  # Of a budget. Testing and the report need the rest.
_SECONDS_AFTER_INTERRUPT = 2.0


@dataclass(frozen=True)
class _Contest:
    goal: Goal
    searched: Search
    ranking: Ranking
    deadline: float | None  # For the final fits.
    all_rounder: Candidate  # The winner may be any learner that can copy a leak, and be poor at the other columns.


def run_job(
    table: Table,
    options: JobOptions,
    test: Table | None = None,
    progress: Progress = lambda *_: None,
    started: float | None = None,
) -> Result:
    """Learn `options.target` from `table`. If given, `test` is the holdout. Bad input raises InputError.

    `started` is the `working_time` from which a budget counts, if not from now.
    """
    started, options = working_time() if started is None else started, resolve_names(table, options)
    return run_prepared(prepare(table, options), options, test, progress, started)


def run_prepared(
    prepared: Prepared, options: JobOptions, test: Table | None, progress: Progress, started: float
) -> Result:
    rng = np.random.default_rng(options.seed)
    split = split_rows(prepared, options, rng) if test is None else use_test_file(prepared, test, options)
    contest = _compete(split, options, rng, progress, started)
    tested, hurried = _final_model(contest, split.train, options, rng)
    trial = _try_out(tested, contest.ranking, split, options, rng)
    refitted = options.refit and trial.on_holdout
    learned = prepared.data if refitted else split.train
    model = refit(contest.ranking.pick, learned, contest.searched.folds, options.jobs) if refitted else tested
    model.card_ = _card(model, learned, options)
    model.conformal_ = _calibration(contest.ranking, trial, split, options)
    comparison, untested = _comparison(contest, split.train), refitted or not trial.on_holdout
    bound = _training_bound(model, learned, comparison) if untested and not _broken_assumption(split, options) else None
    outlook, too_few = _outlook(contest, split, options, rng, progress)
    found = _doubts(contest, split, rng) + hurried + _findings(prepared, split, learned, model) + too_few
    rows, holdout = _count_rows(prepared, split, trial), split.holdout.data if split.holdout else None
    material = Material(split.train, holdout, tested, contest.searched.folds)
    return Result(
        model, options, prepared.task_reason, rows, comparison, trial, refitted, found, bound, outlook, material
    )


def _compete(
    split: Split, options: JobOptions, rng: np.random.Generator, progress: Progress, started: float
) -> _Contest:
    train, goal, schema = split.train, set_goal(split.train, options), split.train.schema()
    row_cells = _row_cells(train, schema)
    folds = make_folds(split.units, train.y if train.target.classes else None, options.time is not None, rng, row_cells)
    candidates, unsuited = list_candidates(train, schema, options)
    ends = [options.budget and started + options.budget * share for share in (_SEARCH_SHARE, _FITTING_SHARE)]
    searched = search(candidates, train, folds, first_round(folds, row_cells, rng), options, ends[0], progress)
    deadline = working_time() + _SECONDS_AFTER_INTERRUPT if searched.stopped_by == "Ctrl-C" else ends[1]
    runs = affordable(searched.runs, searched.folds, len(train), deadline)
    late = [run.candidate.omitted("no time was left to fit it to all rows") for run in searched.runs if run not in runs]
    searched.skipped += late + unsuited
    ranking = Judge(train, searched.rows, blocks_of(searched.folds, split.units), goal, options).rank(runs)
    boosting = next((one for one in candidates if one.learner == "boosting"), None)
    return _Contest(goal, searched, ranking, deadline, boosting or ranking.best_single.candidate)


def _row_cells(train: Dataset, schema: Schema) -> int:
    """A measure of the work that one row adds to a fit. Most cells of a word are zero, and cheap."""
    n_classes = len(train.target.classes)
    width = train.matrix.nnz // len(train) if train.is_sparse else schema.n_features - schema.n_words * 9 // 10
    return max(width, 1) * (n_classes if n_classes > 2 else 1)


def _final_model(
    contest: _Contest, train: Dataset, options: JobOptions, rng: np.random.Generator
) -> tuple[Estimator, list[Finding]]:
    pick, searched = contest.ranking.pick, contest.searched
    if not searched.on_sample or contest.deadline is None:
        return assemble(pick, train, searched.folds, options.jobs, contest.deadline), []
    model, n_rows = grow(pick, train, searched.folds[0], options.jobs, contest.deadline, rng)
    return model, findings.sampled(len(searched.folds[0].train), n_rows, len(train))


def _card(model: Estimator, learned: Dataset, options: JobOptions) -> ModelCard:
    profiles = [] if learned.is_sparse else profile_rows(model.schema_, learned.X, [options.time])
    return ModelCard(learned.target, options.weight, len(learned), learned.prior(), profiles)


def _comparison(contest: _Contest, train: Dataset) -> Comparison:
    metric, searched, ranking = contest.goal.metric, contest.searched, contest.ranking
    baseline = metric.score(baseline_outcome(ranking.outcome, train.prior()))
    boards = ranking.leaderboard, ranking.chosen, ranking.simplest, searched.failed, searched.skipped
    return Comparison(metric, len(searched.folds), *boards, baseline, searched.stopped_by)


def _try_out(
    model: Estimator, ranking: Ranking, split: Split, options: JobOptions, rng: np.random.Generator
) -> FinalTest:
    train, holdout = split.train, split.holdout
    if holdout is None:
        return FinalTest(assess(ranking.outcome, train.prior()), split.why_no_holdout, None, "there is no holdout", {})
    outcome = holdout.data.outcome(*predict_with(model, train.target, holdout.data.inputs), len(train))
    broken = "--refit retrained the model after its test" if options.refit else _broken_assumption(split, options)
    trial = FinalTest(assess(outcome, train.prior()), None, None, broken, {})
    if train.target.task == "regression":
        intervals = error_intervals(outcome.y, outcome.predicted, outcome.weights, holdout.units, DELTA, rng)
        return replace(trial, why_no_certificate="regression errors have no upper limit", intervals=intervals)
    trial = replace(trial, intervals=class_intervals(trial.assessment, holdout.units))
    if broken:
        return trial
    certificate = certificate_of(outcome.y, outcome.y != outcome.predicted, train.target.labels, DELTA)
    return replace(trial, certificate=replace(certificate, caveat=copies_caveat(holdout.n_copies)))


def _broken_assumption(split: Split, options: JobOptions) -> str | None:
    """Exact guarantees need rows that are independent, alike and equally weighted."""
    if options.group is not None:
        return GROUPED
    if options.time is not None:
        return "later rows need not behave like earlier ones"
    if split.is_weighted:
        return "these rows are weighted, and guarantees count all rows equally"
    return None


def _calibration(ranking: Ranking, trial: FinalTest, split: Split, options: JobOptions) -> Calibration:
    """The holdout calibrates only the model that it tested."""
    if split.holdout is not None and not options.refit:
        caveat = _broken_assumption(split, options) or copies_caveat(split.holdout.n_copies)
        return calibrate_on(trial.assessment.outcome, caveat)
    return calibrate_on(ranking.outcome, "no holdout tested this model, so its errors are taken from cross-validation")


def _training_bound(model: Any, learned: Dataset, comparison: Comparison) -> TrainingBound | None:
    if not learned.target.classes or comparison.stopped_by:  # A stopped search may leave a model of fewer rows.
        return None
    X, y = learned.inputs, learned.target.decode(learned.y)
    try:
        if isinstance(model, SingleTree):
            return occam_bound(model, X, y, DELTA)
        # The same rows picked this forest, so every candidate pays a share of delta.
        bound = tandem_bound(model, X, y, DELTA / comparison.n_candidates)
    except NoGuarantee:
        return None
    return replace(bound, confidence=1 - DELTA, assumes=ASSUMES)


def _outlook(
    contest: _Contest, split: Split, options: JobOptions, rng: np.random.Generator, progress: Progress
) -> tuple[Outlook | None, list[Finding]]:
    train, folds, fits = split.train, contest.searched.folds, itertools.count()
    if (not options.more_rows and options.precision is None) or contest.searched.stopped_by == "Ctrl-C":
        return None, []
    if not can_look_ahead(split.units):
        return None, [Finding("few_rows", [], f"There is no learning curve: {TOO_FEW}")]
    single = Pick([contest.ranking.best_single], [1.0], Finish(np.array(train.prior())))

    def fit_and_predict(learn: np.ndarray, test: np.ndarray) -> np.ndarray:
        progress("a learning curve", next(fits), len(SHARES) * len(folds))
        model = refit(single, train.take(learn), None, options.jobs)
        return train.target.encode(model.predict(train.inputs[test]))

    weights = np.ones(len(train)) if train.weights is None else train.weights
    study = Study(fit_and_predict, train.y, bool(train.target.classes), weights, split.units, folds)
    outlook = look_ahead(study, options.precision or PRECISION, rng)
    return replace(outlook, caveat=_broken_assumption(split, options)), []


def _count_rows(prepared: Prepared, split: Split, trial: FinalTest) -> RowCounts:
    n_holdout, n_dropped = split.holdout.n_rows if split.holdout else 0, prepared.n_read - len(prepared.data)
    return RowCounts(prepared.n_read, len(split.train), n_holdout, n_dropped, len(trial.assessment.outcome.y))


def _doubts(contest: _Contest, split: Split, rng: np.random.Generator) -> list[Finding]:
    """What should change how the scores are read."""
    train, searched, goal = split.train, contest.searched, contest.goal
    found = no_signal(contest.ranking.outcome, split.units[searched.rows])
    found = found or leaks(train, searched.folds, contest.all_rounder, goal.metric, rng)
    if goal.imbalanced:
        found += findings.imbalance(train.target, train.prior(), goal.metric.title, goal.tunes_threshold)
    return found


def _findings(prepared: Prepared, split: Split, learned: Dataset, model: Estimator) -> list[Finding]:
    rare = findings.rare_classes(learned.target, prepared.data.y, learned.y)
    unused = [] if learned.is_sparse else findings.unused_columns(model.schema_)
    return unused + prepared.findings + split.findings + rare
