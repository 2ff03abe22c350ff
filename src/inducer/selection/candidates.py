"""The learners and settings that the job compares."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from inducer.catalog import CATALOG, WIDE, Task
from inducer.errors import InputError
from inducer.estimators.base import Estimator
from inducer.estimators.blend import LogScale
from inducer.estimators.neighbors.base import NeighborModel
from inducer.estimators.svm.base import SupportVectors
from inducer.selection.choices import unknown_name
from inducer.selection.dataset import Dataset
from inducer.selection.options import JobOptions
from inducer.table import Schema

_SKEWED = 1.0
_FIRST = ("tree", "linear", "boosting", "forest", "mlp")  # A budget may not reach the rest.
_MOST_SPARSE_COLUMNS_FOR_TREES = 2000  # They visit every cell, where other learners visit those that are set.


@dataclass(frozen=True)
class Omission:
    """A candidate that is not on the leaderboard, and why."""

    learner: str
    params: dict[str, Any]
    reason: str


@dataclass(frozen=True, eq=False)
class Candidate:
    learner: str
    params: dict[str, Any]
    estimator: Estimator  # Unfitted; clone it.
    is_slow: bool = False  # On this table.
    log_scale: LogScale | None = None

    @property
    def simplicity(self) -> tuple[int, bool]:
        """Lower is easier to read and to explain."""
        return list(CATALOG).index(self.learner), self.log_scale is not None

    def omitted(self, reason: str) -> Omission:
        return Omission(self.learner, self.params, reason)


def holds_rows(model: Estimator) -> bool:
    """Whether the fitted model is made of training rows, which its file then gives away."""
    return isinstance(model, NeighborModel | SupportVectors)


def list_candidates(data: Dataset, schema: Schema, options: JobOptions) -> tuple[list[Candidate], list[Omission]]:
    """The settings to try, the most useful first, and the learners that do not suit this table."""
    task = data.target.task
    blanks = {name: CATALOG[name].estimators[task]() for name in _learner_names(task, options)}
    check_parameters(options.params, blanks.values())
    log_scale = LogScale.of(data.y) if task == "regression" and len(blanks) > 1 and _is_skewed(data.y) else None
    ranked, skipped = [], []
    for name, blank in blanks.items():
        if reason := _why_unsuited(name, blank, data, schema, options):
            skipped.append(Omission(name, {}, reason))
            continue
        own = _candidates_of(name, blank, schema.n_features > WIDE, options)
        if log_scale and CATALOG[name].tries_log_scale:
            own.insert(1, replace(own[0], params=own[0].params | {"log_target": True}, log_scale=log_scale))
        place = _FIRST.index(name) if name in _FIRST else len(_FIRST)
        ranked += [((turn > 0, place, turn), candidate) for turn, candidate in enumerate(own)]
    return [candidate for _, candidate in sorted(ranked, key=lambda pair: pair[0])], skipped


def check_parameters(names: Iterable[str], models: Iterable[Estimator]) -> None:
    """Refuse a name that none of the models takes."""
    known = sorted({name for model in models for name in model.get_params(deep=False)})
    if unknown := [name for name in names if name not in known]:
        raise unknown_name("parameter", unknown[0], known)


def _why_unsuited(name: str, blank: Estimator, data: Dataset, schema: Schema, options: JobOptions) -> str | None:
    if data.is_sparse and not blank._takes_sparse_matrices:
        if options.learners:
            raise InputError(f"The learner '{name}' takes no sparse matrix. Leave it out, or give it X.toarray().")
        return "it takes no sparse matrix"
    reason = CATALOG[name].unsuited(len(data), int(np.maximum(schema.n_levels, 1).sum()))
    if data.is_sparse and not blank._takes_sparse and schema.n_features > _MOST_SPARSE_COLUMNS_FOR_TREES:
        reason = f"too slow beyond {_MOST_SPARSE_COLUMNS_FOR_TREES:,} sparse columns"
    return f"{reason}; --learner {name} tries it anyway" if reason and not options.learners else None


def _candidates_of(name: str, blank: Estimator, is_wide: bool, options: JobOptions) -> list[Candidate]:
    """The user's parameters override those of every learner that has them."""
    learner, accepted = CATALOG[name], blank.get_params(deep=False)
    common = _only({"random_state": options.seed, "n_jobs": options.jobs}, accepted)
    changes = (learner.if_wide if is_wide else {}) | dict(options.params)
    settings = [_only(setting | changes, accepted) for setting in learner.settings]
    is_slow = learner.slow or (is_wide and not blank._takes_sparse)
    return [
        Candidate(name, params, type(blank)(**common | params), is_slow)
        for at, params in enumerate(settings)
        if params not in settings[:at]
    ]


def _is_skewed(y: np.ndarray) -> bool:
    if y.min() < 0 or not y.any():
        return False
    centred = y / y.max() - np.mean(y / y.max())
    return bool(np.mean(centred**3) > _SKEWED * np.mean(centred**2) ** 1.5)


def _learner_names(task: Task, options: JobOptions) -> list[str]:
    suitable = [name for name, learner in CATALOG.items() if task in learner.estimators]
    for name in options.learners:
        if name not in CATALOG:
            raise unknown_name("learner", name, suitable)
        if name not in suitable:
            raise InputError(f"The learner '{name}' cannot do {task}. Choose from {', '.join(suitable)}.")
    return [name for name in suitable if name in options.learners or not options.learners]


def _only(params: dict[str, Any], accepted: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name in accepted}
