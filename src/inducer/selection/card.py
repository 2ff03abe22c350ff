"""What `predict` and `evaluate` need to know beside the estimator."""

import math
from dataclasses import dataclass
from typing import Any

from inducer._records import record
from inducer.selection.shift import Profile
from inducer.selection.target import Target


@record
@dataclass(frozen=True)
class ModelCard:
    """Noted by `inducer fit` and kept in the model file."""

    target: Target
    weight: str | None
    train_rows: int
    prior: list[float]  # The baseline: each class's share of the training rows, or their mean.
    profiles: list[Profile]

    def suits(self, model: Any) -> bool:
        """Whether a card from a file is well formed and describes this model."""
        if not _is_sound(self.target):
            return False
        mine, models = set(self.target.classes), set(getattr(model, "classes_", []))
        return (
            models <= mine
            and bool(models) == bool(mine)
            and isinstance(self.weight, str | None)
            and _is_index(self.train_rows - 1, 2**63)
            and _all_are(float, self.prior)
            and len(self.prior) == max(len(mine), 1)
            and all(map(math.isfinite, self.prior))
            and _all_are(Profile, self.profiles)
            and all(profile.is_sound(model.schema_) for profile in self.profiles)
        )


def card_of(model: Any) -> ModelCard | None:
    """Fitting an estimator again drops this attribute, as it does all that end in an underscore."""
    return getattr(model, "card_", None)


def _is_sound(target: object) -> bool:
    return (
        isinstance(target, Target)
        and isinstance(target.name, str)
        and _all_are(str, target.labels)
        and (_all_are(str, target.classes) or _all_are(int, target.classes))
        and len(set(target.classes)) == len(target.classes) == len(target.labels)
        and (target.positive is None or _is_index(target.positive, len(target.labels)))
        and len(target.costs) in (0, len(target.labels))
        and all(_all_are(float, row) and len(row) == len(target.labels) for row in target.costs)
    )


def _is_index(value: object, size: int) -> bool:
    return type(value) is int and 0 <= value < size


def _all_are(kind: type, values: object) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind) for value in values)
