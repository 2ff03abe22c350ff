"""The learners and settings that the job compares."""

from dataclasses import dataclass
from typing import Any

from inducer.catalog import CATALOG, Task
from inducer.errors import InputError
from inducer.estimators.base import Estimator
from inducer.selection.choices import unknown_name
from inducer.selection.options import JobOptions


@dataclass(frozen=True)
class Candidate:
    learner: str
    params: dict[str, Any]
    estimator: Estimator  # Unfitted; clone it.


def list_candidates(task: Task, options: JobOptions) -> list[Candidate]:
    """Each catalog setting of each learner. The user's parameters override those of every learner that has them."""
    classes = {name: CATALOG[name].estimators[task] for name in _learner_names(task, options)}
    accepted = {name: cls().get_params(deep=False) for name, cls in classes.items()}
    known = sorted(set().union(*accepted.values()))
    for param in options.params:
        if param not in known:
            raise unknown_name("parameter", param, known)
    candidates = []
    for name, cls in classes.items():
        common = _only({"random_state": options.seed, "n_jobs": options.jobs}, accepted[name])
        for params in _settings(name, _only(dict(options.params), accepted[name])):
            candidates.append(Candidate(name, params, cls(**common | params)))
    return candidates


def _learner_names(task: Task, options: JobOptions) -> list[str]:
    suitable = [name for name, learner in CATALOG.items() if task in learner.estimators]
    for name in options.learners:
        if name not in CATALOG:
            raise unknown_name("learner", name, suitable)
        if name not in suitable:
            raise InputError(f"The learner '{name}' cannot do {task}. Choose from {', '.join(suitable)}.")
    return [name for name in suitable if name in options.learners or not options.learners]


def _settings(learner: str, overrides: dict[str, Any]) -> list[dict[str, Any]]:
    settings = [setting | overrides for setting in CATALOG[learner].settings]
    return [setting for position, setting in enumerate(settings) if setting not in settings[:position]]


def _only(params: dict[str, Any], accepted: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name in accepted}
