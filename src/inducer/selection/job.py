"""The main job: set a holdout aside, cross-validate the candidates on the rest, and test the winner once."""

from dataclasses import replace

import numpy as np

from inducer.estimators.base import Estimator
from inducer.selection import findings
from inducer.selection.assessment import assess, baseline_outcome, bootstrap_intervals, certify, conformal_margin
from inducer.selection.candidates import list_candidates
from inducer.selection.card import ModelCard
from inducer.selection.dataset import Dataset, predict_with
from inducer.selection.findings import Finding
from inducer.selection.holdout import Split, split_rows, use_test_file
from inducer.selection.metrics import choose_metric
from inducer.selection.options import JobOptions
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
    rows = _count_rows(len(table), prepared, split, trial)
    found = _findings(prepared, split, learned, model)
    card = _card(learned, trial, options)
    return Result(model, card, options, prepared.task_reason, rows, comparison, trial, refitted, found)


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
    trial = Trial(assess(outcome, train.prior()), None, None, _broken_assumption(options), {})
    if train.target.task == "regression":
        intervals = bootstrap_intervals(outcome, holdout.units, rng)
        return replace(trial, why_no_certificate="regression errors have no upper limit", intervals=intervals)
    return trial if trial.why_no_certificate else replace(trial, certificate=certify(outcome))


def _broken_assumption(options: JobOptions) -> str | None:
    """Exact guarantees need the tested model, and holdout rows that are independent, alike and equally weighted."""
    if options.refit:
        return "--refit retrained the model after its test"
    if options.group is not None:
        return "rows of one group are not independent"
    if options.time is not None:
        return "later rows need not behave like earlier ones"
    if options.weight is not None:
        return "the bound counts all rows equally, and these are weighted"
    return None


def _card(learned: Dataset, trial: Trial, options: JobOptions) -> ModelCard:
    margin, enough = (None, False) if learned.target.classes else conformal_margin(trial.assessment.outcome)
    exact = enough and trial.on_holdout and _broken_assumption(options) is None
    return ModelCard(learned.target, options.weight, len(learned), learned.prior(), margin, exact)


def _count_rows(n_read: int, prepared: Prepared, split: Split, trial: Trial) -> RowCounts:
    n_holdout = split.holdout.n_rows if split.holdout else 0
    return RowCounts(n_read, len(split.train), n_holdout, n_read - len(prepared.data), len(trial.assessment.outcome.y))


def _findings(prepared: Prepared, split: Split, learned: Dataset, model: Estimator) -> list[Finding]:
    rare = findings.rare_classes(learned.target, prepared.data.y, learned.y)
    return findings.unused_columns(model.schema_) + prepared.findings + split.findings + rare
