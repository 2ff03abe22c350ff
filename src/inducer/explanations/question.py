"""Which of a model's outputs is to be explained."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from inducer._jit import Floats
from inducer.errors import InputError
from inducer.estimators.base import Classifier, Estimator
from inducer.explanations.row import Row
from inducer.selection.card import card_of
from inducer.table.wording import listed


@dataclass(frozen=True)
class Question:
    """Classes, or a regressor's targets, go by their positions among the outputs."""

    row: Row
    outputs: Floats
    classes: list[Any]  # empty for regression
    spellings: dict[Any, str]
    chosen: int
    label: int
    against: int | None

    @staticmethod
    def about(model: Estimator, row: Row, label: Any, against: Any) -> "Question":
        outputs, card = model._outputs(model._encode(row.X)), card_of(model)
        classes = model.classes_.tolist() if isinstance(model, Classifier) else []
        spellings = dict(zip(card.target.classes, card.target.labels, strict=True)) if card else {}
        options = classes or list(range(outputs.shape[1]))
        if not classes and (against is not None or (label is not None and len(options) == 1)):
            raise InputError("This model predicts a number, so there is no class to explain or to set it against.")
        names = [spellings.get(value, str(value)) for value in options]
        one, other = (None if given is None else _position(given, options, names) for given in (label, against))
        chosen = classes.index(model._labels(outputs).tolist()[0]) if isinstance(model, Classifier) else one or 0
        one = chosen if one is None else one
        if one == other:
            raise InputError(f"A class cannot be set against itself, and {names[one]} is the one being explained.")
        return Question(row, outputs[0], classes, spellings, chosen, one, other)

    @property
    def answer(self) -> Any:
        return self.classes[self.chosen] if self.classes else float(self.outputs[self.chosen])

    @property
    def rival(self) -> int:
        """The class that odds are against: the one asked for, or else the likeliest other."""
        others = (at for at in np.argsort(-self.outputs, kind="stable").tolist() if at != self.label)
        return next(others, self.label) if self.against is None else self.against

    def spell(self, position: int) -> str:
        return self.spellings.get(self.classes[position], str(self.classes[position]))

    def of_outputs(self) -> tuple[Floats, str]:
        """The weights on the outputs that give a probability or a number, and what that is called."""
        direction = self._one_hot(self.label)
        if not self.classes:
            return direction, "the prediction" + f" of target {self.label}" * (len(direction) > 1)
        scale = f"the probability of {self.spell(self.label)}"
        if self.against is None:
            return direction, scale
        return direction - self._one_hot(self.against), f"{scale} less that of {self.spell(self.against)}"

    def of_scores(self, n_scores: int) -> tuple[Floats, str]:
        """The same for the scores before a softmax. Two classes may have just the second's."""
        if not self.classes:
            return self.of_outputs()
        direction = self._one_hot(self.label) - self._one_hot(self.rival)
        return direction[-n_scores:], f"the log odds of {self.contest}"

    @property
    def contest(self) -> str:
        return f"{self.spell(self.label)} against {self.spell(self.rival)}"

    def _one_hot(self, position: int) -> Floats:
        return (np.arange(len(self.outputs)) == position).astype(np.float64)


def _position(given: Any, values: list[Any], names: list[str]) -> int:
    for options in (names, values):
        if np.ndim(given) == 0 and given in options:
            return options.index(given)
    raise InputError(f"The model has no class or target {given!r}. It has {listed(names)}.")
