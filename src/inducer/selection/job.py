"""The main job: set a holdout aside, cross-validate the candidates on the rest, and test the winner once."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from inducer.estimators.base import Estimator
from inducer.estimators.tree import SingleTree
from inducer.guarantees.certificate import certificate_of, error_intervals
from inducer.guarantees.conformal import Calibration
from inducer.guarantees.copies import copies_caveat
from inducer.guarantees.occam import occam_bound
from inducer.guarantees.rows import NoGuarantee
from inducer.guarantees.tandem import tandem_bound
from inducer.guarantees.training import ASSUMES, TrainingBound
from inducer.selection import findings
from inducer.selection.assessment import DELTA, assess, baseline_outcome, calibrate_on
from inducer.selection.candidates import list_candidates
from inducer.selection.card import ModelCard
from inducer.selection.dataset import Dataset, predict_with
from inducer.selection.findings import Finding
from inducer.selection.holdout import Split, split_rows, use_test_file
from inducer.selection.metrics import choose_metric
from inducer.selection.options import JobOptions
from inducer.selection.outlook import GROUPED, PRECISION, SHARES, TOO_FEW, Outlook, Study, can_look_ahead, look_ahead
from inducer.selection.prepare import Prepared, prepare, resolve_names
from inducer.selection.result import Comparison, Result, RowCounts, Trial
from inducer.selection.search import Progress, Search, search
from inducer.selection.splits import make_folds
from inducer.table import Table


def run_job(
    table: Table, options: JobOptions, test: Table | None = None, progress: Progress = lambda *_: None
) -> Result:
    """Learn `options.target` from `table`. If given, `test` is the holdout. Bad input raises InputError."""
    options = resolve_names(table, options)
    prepared = prepare(table, options)
    rng = np.random.default_rng(options.seed)
    split = split_rows(prepared, options, rng) if test is None else use_test_file(prepared, test, options)
    searched, comparison = _compare(split, options, rng, progress)
    model = split.train.fit(searched.winner.estimator)
    trial = _try_out(model, searched, split, options, rng)
    refitted = options.refit and trial.on_holdout
    learned = prepared.data if refitted else split.train
    if refitted:
        model = learned.fit(searched.winner.estimator)
    model.card_ = ModelCard(learned.target, options.weight, len(learned), learned.prior())
    model.conformal_ = _calibration(searched, trial, split, options)
    untested = refitted or not trial.on_holdout
    bound = _training_bound(model, learned, comparison) if untested and not _broken_assumption(split, options) else None
    outlook, too_few = _outlook(searched, split, options, rng, progress)
    rows = _count_rows(len(table), prepared, split, trial)
    found = _findings(prepared, split, learned, model) + too_few
    return Result(model, options, prepared.task_reason, rows, comparison, trial, refitted, found, bound, outlook)


def _compare(
    split: Split, options: JobOptions, rng: np.random.Generator, progress: Progress
) -> tuple[Search, Comparison]:
    train, target = split.train, split.train.target
    metric = choose_metric(options.metric, target)
    folds = make_folds(split.units, train.y if target.classes else None, options.time is not None, rng)
    searched = search(list_candidates(target.task, options), train, folds, metric, progress)
    baseline = metric.score(baseline_outcome(searched.outcome, train.prior()))
    return searched, Comparison(metric, len(folds), searched.leaderboard, searched.failed, baseline)


def _try_out(model: Estimator, searched: Search, split: Split, options: JobOptions, rng: np.random.Generator) -> Trial:
    train, holdout = split.train, split.holdout
    if holdout is None:
        assessment = assess(searched.outcome, train.prior())
        return Trial(assessment, split.why_no_holdout, None, "there is no holdout", {})
    outcome = holdout.data.outcome(*predict_with(model, train.target, holdout.data.X), len(train))
    broken = "--refit retrained the model after its test" if options.refit else _broken_assumption(split, options)
    trial = Trial(assess(outcome, train.prior()), None, None, broken, {})
    if train.target.task == "regression":
        intervals = error_intervals(outcome.y, outcome.predicted, outcome.weights, holdout.units, DELTA, rng)
        return replace(trial, why_no_certificate="regression errors have no upper limit", intervals=intervals)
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


def _calibration(searched: Search, trial: Trial, split: Split, options: JobOptions) -> Calibration:
    """The holdout calibrates only the model that it tested."""
    if split.holdout is not None and not options.refit:
        caveat = _broken_assumption(split, options) or copies_caveat(split.holdout.n_copies)
        return calibrate_on(trial.assessment.outcome, caveat)
    return calibrate_on(searched.outcome, "no holdout tested this model, so its errors are taken from cross-validation")


def _training_bound(model: Any, learned: Dataset, comparison: Comparison) -> TrainingBound | None:
    if not learned.target.classes:
        return None
    X, y = learned.X, learned.target.decode(learned.y)
    try:
        if isinstance(model, SingleTree):
            return occam_bound(model, X, y, DELTA)
        # The same rows picked this forest, so every candidate pays a share of delta.
        bound = tandem_bound(model, X, y, DELTA / (len(comparison.leaderboard) + len(comparison.failed)))
    except NoGuarantee:
        return None
    return replace(bound, confidence=1 - DELTA, assumes=ASSUMES)


def _outlook(
    searched: Search, split: Split, options: JobOptions, rng: np.random.Generator, progress: Progress
) -> tuple[Outlook | None, list[Finding]]:
    train, fits = split.train, itertools.count()
    if not options.more_rows and options.precision is None:
        return None, []
    if not can_look_ahead(split.units):
        return None, [Finding("few_rows", [], f"There is no learning curve: {TOO_FEW}")]

    def fit_and_predict(learn: np.ndarray, test: np.ndarray) -> np.ndarray:
        progress("a learning curve", next(fits), len(SHARES) * len(searched.folds))
        return train.target.encode(train.take(learn).fit(searched.winner.estimator).predict(train.X.take(test)))

    weights = np.ones(len(train)) if train.weights is None else train.weights
    study = Study(fit_and_predict, train.y, bool(train.target.classes), weights, split.units, searched.folds)
    outlook = look_ahead(study, options.precision or PRECISION, rng)
    return replace(outlook, caveat=_broken_assumption(split, options)), []


def _count_rows(n_read: int, prepared: Prepared, split: Split, trial: Trial) -> RowCounts:
    n_holdout = split.holdout.n_rows if split.holdout else 0
    return RowCounts(n_read, len(split.train), n_holdout, n_read - len(prepared.data), len(trial.assessment.outcome.y))


def _findings(prepared: Prepared, split: Split, learned: Dataset, model: Estimator) -> list[Finding]:
    rare = findings.rare_classes(learned.target, prepared.data.y, learned.y)
    return findings.unused_columns(model.schema_) + prepared.findings + split.findings + rare
