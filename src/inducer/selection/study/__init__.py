"""The study: for each learner, how its scores move with its parameters, the rows and the iterations."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from inducer.catalog import CATALOG, Task
from inducer.errors import InputError
from inducer.selection import findings
from inducer.selection.candidates import check_parameters
from inducer.selection.choices import unknown_name
from inducer.selection.curves import set_up
from inducer.selection.curves.scores import PREDICT, PROBABILITY, Answers, Score
from inducer.selection.dataset import Dataset, predict_prior
from inducer.selection.findings import Finding
from inducer.selection.metrics import METRICS, Metric, Outcome, choose_metric
from inducer.selection.options import JobOptions
from inducer.selection.prepare import Prepared, prepare, resolve_names
from inducer.selection.splits import Fold, make_folds
from inducer.selection.study.curves import Bench, Curve, Measure, balanced_order
from inducer.selection.study.ranges import DEFAULT_LEARNERS, Subject, subjects_of
from inducer.selection.target import Target
from inducer.table import Table

_USUAL_ROWS, _FEWEST_SAMPLED, _MOST_CELLS = 4_000, 1_000, 2_000_000
FEWEST_ROWS, _MOST_FOLDS = 10, 5
_DOMINANT = 0.8  # If one class has this share of the rows, accuracy says little.
_FROM_PROBABILITIES = ("log_loss", "roc_auc", "average_precision")


@dataclass(frozen=True)
class Section:
    """One learner, or one variant of it. `params` are those of its learning curve."""

    name: str
    title: str
    params: dict[str, Any]
    validations: list[Curve]
    learning: Curve
    loss: Curve | None
    time: Curve

    @property
    def curves(self) -> list[Curve]:
        return [*self.validations, self.learning, *([self.loss] if self.loss else []), self.time]


@dataclass(frozen=True)
class StudyResult:
    target: Target
    options: JobOptions
    metric: Metric
    baseline: float
    n_usable: int
    n_studied: int
    n_folds: int
    sections: list[Section]
    failed: dict[str, str]  # Reasons, by the name of the section.
    findings: list[Finding]


def run_study(
    table: Table,
    options: JobOptions,
    most_rows: int | None = None,
    progress: Callable[[str, int, int], None] = lambda *_: None,
) -> StudyResult:
    """Study `options.learners` on at most `most_rows` rows, drawn at random. Bad input raises InputError."""
    options = resolve_names(table, options)
    prepared, rng = prepare(table, options), np.random.default_rng(options.seed)
    rows = _sample(prepared, most_rows, rng)
    data = prepared.data.take(rows)
    folds = _folds(data, prepared.units[rows], options.time is not None, rng)
    if len(data) < FEWEST_ROWS or len(folds[0].train) < 2:
        raise InputError(f"A study needs at least {FEWEST_ROWS} different rows, and there are too few. Add rows.")
    metric, plans = _metric(options, data), list(_plans(data, options))
    fit_params = None if data.weights is None else {"sample_weight": data.weights}
    experiment = set_up(plans[0][2], data.X, data.y, None, fit_params)
    bench = Bench(experiment, folds, _measure(metric, data), options.jobs, options.seed)
    loss = _measure(METRICS["log_loss" if data.target.classes else "mse"], data)
    sections, failed = [], {}
    for done, (name, subject, model) in enumerate(plans):
        progress(name, done, len(plans))
        try:
            with warnings.catch_warnings(action="ignore"):  # The ranges go past what converges on purpose.
                sections.append(_section(name, subject, model, bench, loss, options))
        except ValueError as error:
            failed[name] = " ".join(str(error).split())
    if not sections:
        raise InputError(f"No learner could be studied. {': '.join(next(iter(failed.items())))}")
    rare = findings.rare_classes(data.target, data.y, data.y)
    found = prepared.findings + findings.unused_columns(prepared.schema) + rare
    sizes = len(prepared.data), len(data), len(folds)
    return StudyResult(data.target, options, metric, _baseline(metric, data, folds), *sizes, sections, failed, found)


def _sample(prepared: Prepared, most_rows: int | None, rng: np.random.Generator) -> np.ndarray:
    data = prepared.data
    if most_rows is None:
        most_rows = min(max(_MOST_CELLS // prepared.schema.n_features, _FEWEST_SAMPLED), _USUAL_ROWS)
    elif most_rows < FEWEST_ROWS:
        raise InputError(f"--rows is a number of rows from {FEWEST_ROWS} up; got {most_rows}.")
    return np.sort(balanced_order(np.arange(len(data)), data.y if data.target.classes else None, rng)[:most_rows])


def _folds(data: Dataset, units: np.ndarray, in_time: bool, rng: np.random.Generator) -> list[Fold]:
    """Those of `fit`, merged into five: a band needs several rows in each, and a study fits each hundreds of times."""
    folds = make_folds(units, data.y if data.target.classes else None, in_time, rng)
    if len(folds) <= _MOST_FOLDS:
        return folds
    tests = [np.concatenate([fold.test for fold in folds[first::_MOST_FOLDS]]) for first in range(_MOST_FOLDS)]
    return [Fold(np.setdiff1d(np.arange(len(data)), test), test) for test in tests]


def _metric(options: JobOptions, data: Dataset) -> Metric:
    if options.metric is None and data.target.classes:
        return METRICS["balanced_accuracy" if max(data.prior()) >= _DOMINANT else "accuracy"]
    return choose_metric(options.metric, data.target)


def _measure(metric: Metric, data: Dataset) -> Measure:
    method = PROBABILITY if metric.name in _FROM_PROBABILITIES else PREDICT
    weights = np.ones(len(data)) if data.weights is None else data.weights
    present = np.unique(data.y) if data.target.classes else None

    def score(rows: np.ndarray, answers: Answers) -> float:
        shares = np.zeros((len(rows), len(data.target.classes) * (method == PROBABILITY)))
        if method == PROBABILITY:
            shares[:, present] = answers[method]
        predicted = answers.get(PREDICT, np.empty(0))
        return float(metric.function(Outcome(data.target, data.y[rows], predicted, shares, weights[rows], len(data))))

    return Measure(metric.title, Score((method,), score), metric.higher_is_better)


def _baseline(metric: Metric, data: Dataset, folds: list[Fold]) -> float:
    """Averaged over the folds as the learners' scores are."""
    scores = [
        metric.score(tested.outcome(*predict_prior(data.prior(), data.target, len(tested)), len(data)))
        for tested in map(data.without_inputs().take, [fold.test for fold in folds])
    ]
    return float(np.ma.filled(np.ma.masked_invalid(scores).mean(), np.nan))


def _plans(data: Dataset, options: JobOptions) -> Iterator[tuple[str, Subject, Any]]:
    """Each section's name, subject and estimator. An estimator has one core, since the folds run side by side."""
    for learner, blank in _estimators(data.target.task, options).items():
        model = _with(blank, {"random_state": options.seed, "n_jobs": 1})
        subjects = subjects_of(learner, model)
        if subjects[0].variant.keys() & options.params.keys():  # The user has chosen among the variants.
            same = [
                one for one in subjects if all(options.params.get(key) == value for key, value in one.variant.items())
            ]
            subjects = same or [Subject(learner, subjects[0].axes[1:])]
        for subject in subjects:
            yield "-".join([learner, *map(str, subject.variant.values())]), subject, model


def _estimators(task: Task, options: JobOptions) -> dict[str, Any]:
    suitable = {name: learner.estimators[task] for name, learner in CATALOG.items() if task in learner.estimators}
    if unknown := [name for name in options.learners if name not in suitable]:
        raise unknown_name(f"{task} learner", unknown[0], suitable)
    models = {name: suitable[name]() for name in options.learners or DEFAULT_LEARNERS}
    check_parameters(options.params, models.values())
    return models


def _with(model: Any, params: dict[str, Any]) -> Any:
    """A copy with those of the parameters that it takes."""
    own = model.get_params(deep=False)
    return type(model)(**own | {name: value for name, value in params.items() if name in own})


def _section(name: str, subject: Subject, model: Any, bench: Bench, loss: Measure, options: JobOptions) -> Section:
    """Each curve takes the best values of the curves before it."""
    params = {**subject.variant, **subject.start(bench.setting(model)), **options.params}
    params = {key: value for key, value in params.items() if key in model.get_params()}
    validations = []
    for axis in subject.axes:
        if axis.name not in options.params:
            current = _with(model, params)
            curve = bench.validation(current, axis.name, axis.values(bench.setting(current)), axis.meaning)
            validations.append(curve)
            if axis.kept:
                params[axis.name] = curve.x[curve.best]
    if "ccp_alpha" not in options.params:
        params = {**subject.finish, **params}
    tuned = _with(model, params)
    learning, time = replace(bench, n_jobs=1).learning(tuned)  # Fits side by side would spoil each other's times.
    by_iteration = replace(bench, measure=loss).by_iteration(tuned)
    return Section(name, subject.title, params, validations, learning, by_iteration, time)
