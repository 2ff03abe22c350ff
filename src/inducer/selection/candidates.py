"""The learners and settings that the job compares."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from inducer.catalog import CATALOG, WIDE, Task
from inducer.errors import InputError
from inducer.estimators.base import Estimator
from inducer.estimators.blend import LogScale
from inducer.selection.choices import unknown_name
from inducer.selection.dataset import Dataset
from inducer.selection.options import JobOptions
from inducer.table import Schema

_SKEWED = 1.0
_FIRST = ("tree", "linear", "boosting", "forest", "mlp")  # A budget may not reach the rest.


@dataclass(frozen=True, eq=False)
class Candidate:
    learner: str
    params: dict[str, Any]
    estimator: Estimator  # Unfitted; clone it.
    log_scale: LogScale | None = None

    @property
    def simplicity(self) -> tuple[int, bool]:
        """Lower is easier to read and to explain."""
        return list(CATALOG).index(self.learner), self.log_scale is not None


@dataclass(frozen=True)
class Omission:
    """A candidate that is not on the leaderboard, and why."""

    learner: str
    params: dict[str, Any]
    reason: str


def list_candidates(data: Dataset, schema: Schema, options: JobOptions) -> tuple[list[Candidate], list[Omission]]:
    """The settings to try, the most useful first, and the learners that do not suit a table of this size.

    The user's parameters override those of every learner that has them.
    """
    task, width = data.target.task, int(np.maximum(schema.n_levels, 1).sum())
    classes = {name: CATALOG[name].estimators[task] for name in _learner_names(task, options)}
    accepted = {name: cls().get_params(deep=False) for name, cls in classes.items()}
    known = sorted(set().union(*accepted.values()))
    for param in options.params:
        if param not in known:
            raise unknown_name("parameter", param, known)
    log_scale = LogScale.of(data.y) if task == "regression" and len(classes) > 1 and _is_skewed(data.y) else None
    ranked, skipped = [], []
    for name, cls in classes.items():
        if not options.learners and (reason := CATALOG[name].unsuited(len(data), width)):
            skipped.append(Omission(name, {}, f"{reason}; --learner {name} tries it anyway"))
            continue
        common = _only({"random_state": options.seed, "n_jobs": options.jobs}, accepted[name])
        changes = (CATALOG[name].if_wide if schema.n_features > WIDE else {}) | dict(options.params)
        own = [Candidate(name, params, cls(**common | params)) for params in _settings(name, changes, accepted[name])]
        if log_scale and CATALOG[name].tries_log_scale:
            own.insert(1, Candidate(name, own[0].params | {"log_target": True}, own[0].estimator, log_scale))
        place = _FIRST.index(name) if name in _FIRST else len(_FIRST)
        ranked += [((turn > 0, place, turn), candidate) for turn, candidate in enumerate(own)]
    return [candidate for _, candidate in sorted(ranked, key=lambda pair: pair[0])], skipped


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


def _settings(learner: str, changes: dict[str, Any], accepted: dict[str, Any]) -> list[dict[str, Any]]:
    settings = [_only(setting | changes, accepted) for setting in CATALOG[learner].settings]
    return [setting for position, setting in enumerate(settings) if setting not in settings[:position]]


def _only(params: dict[str, Any], accepted: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name in accepted}
