"""Threshold units with given weights, wired into small networks.

>>> both = ThresholdUnit([1, 1], threshold=2)
>>> xor = ThresholdUnit([1, 1, -2], threshold=1, inputs=[0, 1, both])
>>> xor(1, 0), xor.truth_table()
"""

import math
from collections.abc import Sequence
from itertools import product
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inducer.description import Description, Listing, format_cell
from inducer.errors import InputError

__all__ = ["AND", "NOT", "OR", "XOR", "ThresholdUnit"]

_MOST_TABLE_INPUTS = 16


class ThresholdUnit:
    """Gives 1 where the weighted sum of its inputs reaches the threshold, and otherwise 0.

    Each of `inputs` is the position of one of the network's inputs, or another unit. By default they are 0, 1, ...
    """

    def __init__(
        self, weights: Sequence[float], threshold: float, inputs: "Sequence[int | ThresholdUnit] | None" = None
    ) -> None:
        if np.ndim(weights) != 1 or not len(weights):
            raise InputError("weights must be a list with a number for each input.")
        if not all(isinstance(number, Real) and math.isfinite(number) for number in (*weights, threshold)):
            raise InputError("The weights and the threshold must be finite numbers.")
        self.weights, self.threshold = tuple(map(float, weights)), float(threshold)
        self.inputs = tuple(range(len(weights)) if inputs is None else inputs)
        if len(self.inputs) != len(self.weights):
            raise InputError(f"There are {len(self.weights)} weights for {len(self.inputs)} inputs. Give one for each.")
        positions = [each for each in self.inputs if not isinstance(each, ThresholdUnit)]
        if not all(isinstance(each, Integral) and each >= 0 for each in positions):
            raise InputError("Each input must be a position, counted from 0, or another ThresholdUnit.")
        self.n_inputs: int = max(each.n_inputs if isinstance(each, ThresholdUnit) else each + 1 for each in self.inputs)

    def __call__(self, *values: float) -> int:
        return int(self.predict([values])[0])

    def on(self, *inputs: "int | ThresholdUnit") -> "ThresholdUnit":
        """This unit or network with its inputs wired to these instead, as in `NOT.on(AND)`."""
        if len(inputs) != self.n_inputs:
            raise InputError(f"The unit has {self.n_inputs} inputs, but {len(inputs)} were given.")
        wired: dict[Any, Any] = dict(enumerate(inputs))
        for unit in self._in_order():
            wired[unit] = ThresholdUnit(unit.weights, unit.threshold, [wired[each] for each in unit.inputs])
        return wired[self]

    def predict(self, X: Any) -> NDArray[np.int64]:
        """0 or 1 for each row. A sum that misses the threshold only by rounding, as 0.7 + 0.1 does 0.8, reaches it."""
        signals: dict[Any, Any] = dict(enumerate(self._rows(X).T))
        for unit in self._in_order():
            terms = np.array([weight * signals[each] for weight, each in zip(unit.weights, unit.inputs, strict=True)])
            slack = 2 * np.finfo(float).eps * np.abs(terms).sum(axis=0)
            signals[unit] = (terms.sum(axis=0) + slack >= unit.threshold).astype(np.int64)
        return signals[self]

    def truth_table(self) -> dict[tuple[int, ...], int]:
        """The answer to every combination of 0s and 1s."""
        if self.n_inputs > _MOST_TABLE_INPUTS:
            raise InputError(f"A truth table may have {_MOST_TABLE_INPUTS} inputs, not {self.n_inputs}. Use predict.")
        rows = list(product((0, 1), repeat=self.n_inputs))
        return dict(zip(rows, self.predict(rows).tolist(), strict=True))

    def describe(self) -> Description:
        units = self._in_order()
        names = {unit: f"u{at + 1}" for at, unit in enumerate(units)} | {self: "output"}
        lines = [f"{names[unit]} = {unit._test(names)}" for unit in units]
        return Description(
            "Threshold units", {"inputs": self.n_inputs, "units": len(units)}, [Listing("Wiring", lines)]
        )

    def __repr__(self) -> str:
        return repr(self.describe())

    def _test(self, names: dict[Any, str]) -> str:
        sources = (names[each] if isinstance(each, ThresholdUnit) else f"x{each}" for each in self.inputs)
        terms = (f"{format_cell(weight)} {source}" for weight, source in zip(self.weights, sources, strict=True))
        return f"[{' + '.join(terms).replace('+ -', '- ')} >= {format_cell(self.threshold)}]"

    def _rows(self, X: Any) -> NDArray[np.float64]:
        try:
            rows = np.asarray(X, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"A threshold unit takes rows of numbers ({error}).") from None
        if rows.ndim != 2 or rows.shape[1] != self.n_inputs or not np.isfinite(rows).all():
            raise InputError(
                f"The unit takes rows of {self.n_inputs} finite numbers, and was given shape {rows.shape}."
            )
        return rows

    def _in_order(self) -> "list[ThresholdUnit]":
        """Each unit of the network once, after those that feed it."""
        done: dict[ThresholdUnit, None] = {}
        waiting = [self]
        while waiting:
            if unmet := [each for each in waiting[-1].inputs if isinstance(each, ThresholdUnit) and each not in done]:
                waiting += reversed(unmet)
            else:
                done[waiting.pop()] = None
        return list(done)


AND = ThresholdUnit([1, 1], 2)
OR = ThresholdUnit([1, 1], 1)
NOT = ThresholdUnit([-1], 0)
XOR = ThresholdUnit([1, 1, -2], 1, [0, 1, AND])
