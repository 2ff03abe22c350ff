"""What the job aims at: the metric that ranks candidates, and how probabilities become a class."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from inducer.errors import InputError
from inducer.selection.choices import unknown_name
from inducer.selection.dataset import Dataset
from inducer.selection.metrics import Metric, choose_metric
from inducer.selection.options import JobOptions
from inducer.selection.target import Target

RARE_SHARE = 0.05
_FEWEST_POSITIVES = 8  # Fewer cannot place a threshold.


@dataclass(frozen=True, eq=False)
class Goal:
    metric: Metric
    imbalanced: bool
    tunes_threshold: bool = False
    costs: np.ndarray | None = None


def set_goal(train: Dataset, options: JobOptions) -> Goal:
    """Where one of two classes is rare, the most probable class would seldom be the one that the user is after."""
    target, prior = train.target, np.array(train.prior())
    placeable = len(target.classes) == 2 and int(np.sum(train.y == target.positive)) >= _FEWEST_POSITIVES
    imbalanced = bool(placeable and prior[target.positive] < RARE_SHARE)
    default = "cost" if target.costs else "average_precision" if imbalanced else None
    metric = choose_metric(options.metric or default, target)
    if target.costs:
        return Goal(metric, imbalanced, costs=np.array(target.costs))
    if metric.name == "balanced_accuracy":
        return Goal(metric, imbalanced, costs=(1 - np.eye(len(prior))) / np.where(prior > 0, prior, 1)[:, None])
    return Goal(metric, imbalanced, placeable and (metric.name == "f1" or (imbalanced and metric.name != "accuracy")))


def with_costs(target: Target, given: Mapping[str, float]) -> Target:
    """`given` names errors as "fn", "fp", "TRUE" (any wrong answer for that class) or "TRUE:PREDICTED"."""
    if not given:
        return target
    if not target.classes:
        raise InputError("--cost prices wrong classes, but this is regression. Drop it, or add --task classification.")
    labels, mistakes = target.labels, ~np.eye(len(target.labels), dtype=bool)
    true, predicted = np.indices(mistakes.shape)
    kinds = {label: true == code for code, label in enumerate(labels)}
    if target.positive is not None:
        kinds = {"fn": true == target.positive, "fp": predicted == target.positive} | kinds
    costs = mistakes.astype(float)
    for name, amount in given.items():
        if not 0 < amount < math.inf:
            raise InputError(f"The cost of '{name}' must be a positive number; got {amount:g}.")
        pairs = [(labels.index(name[:at]), labels.index(name[at + 1 :])) for at in _colons(name, labels)]
        if pairs:
            costs[pairs[0]] = amount
        elif name in kinds:
            costs[kinds[name] & mistakes] = amount
        else:
            raise unknown_name("kind of error", name, [*kinds, f"{labels[0]}:{labels[1]}"])
    return replace(target, costs=costs.tolist())


def _colons(name: str, labels: list[str]) -> list[int]:
    """Where the name parts into two different labels, which may hold colons themselves."""
    return [at for at, char in enumerate(name) if char == ":" and len({name[:at], name[at + 1 :]} & {*labels}) == 2]
