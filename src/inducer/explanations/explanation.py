"""An explanation as data, and as text, JSON and HTML."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from inducer.description import Cell, Description, Grid, Listing, format_cell
from inducer.drawing import steps_svg

ABSENT_WORDS = "(words that it lacks)"
_MOST_SHOWN, _MOST_STEPS = 15, 40


@dataclass(frozen=True)
class Contribution:
    """What one column, or one word of a text column, adds."""

    column: str
    word: str | None
    value: str | float | None  # the cell, or how often the word occurs; None if blank
    amount: float
    error: float | None = None  # the standard error of a sampled amount

    @property
    def name(self) -> str:
        return self.column if self.word is None else f"{self.column}: {self.word}"

    @property
    def shown_value(self) -> str:
        if self.word is not None:
            return "" if self.value in (None, 1) else f"{self.value:g} times"
        return "(blank)" if self.value is None else spell_cell(self.value)


class Account(NamedTuple):
    """What each method gives."""

    method: str
    scale: str
    reference: str
    baseline: float
    contributions: list[Contribution]


@dataclass(frozen=True, repr=False)
class Explanation:
    """`baseline` and the amounts of `contributions` add up to `total`: the model's answer on `scale`."""

    target: str | None  # its name, which only `inducer fit` and the Auto estimators record
    prediction: Any
    label: str | None  # the predicted class as it was spelt
    probability: float | None  # of that class
    method: str  # "TreeSHAP", "terms" or "sampled"
    scale: str  # such as "the log odds of yes against no"
    reference: str  # what the baseline stands for
    baseline: float
    contributions: list[Contribution]  # the largest first
    path: list[str]  # of a single tree
    neighbours: Grid | None

    @property
    def total(self) -> float:
        return self.baseline + sum(one.amount for one in self.contributions)

    @property
    def amounts(self) -> dict[str, float]:
        return {one.name: one.amount for one in self.contributions}

    def describe(self, most: int | None = _MOST_SHOWN) -> Description:
        """In words and figures. Contributions beyond the `most` largest share one line."""
        exactness = " Shapley values" if self.method == "sampled" else " (exact)"
        facts: dict[str, Cell] = {"method": self.method + exactness, "baseline": self.reference}
        sections: list[Listing | Grid] = [self._grid(most)]
        if self.path:
            sections.insert(0, Listing("Path through the tree", _shortened(self.path)))
        return Description(self._headline(), facts, sections + ([self.neighbours] if self.neighbours else []))

    def to_svg(self, most: int | None = _MOST_SHOWN) -> str:
        """A waterfall from the baseline to the total."""
        shown, rest = self._split(most)
        names = [one.name + f" = {one.shown_value}" * (one.word is None) for one in shown]
        steps = [(name, one.amount, one.error) for name, one in zip(names, shown, strict=True)]
        return steps_svg(f"What adds up to {self.scale}", self.baseline, steps + [(*pair, None) for pair in rest])

    def as_json(self) -> dict[str, Any]:
        document = asdict(self) | {"total": self.total}
        if (label := document.pop("label")) is not None:
            document["prediction"] = label
        return _finite(document)

    def __repr__(self) -> str:
        return repr(self.describe())

    def _repr_html_(self) -> str:
        description = self.describe()
        others = [one for one in description.sections if isinstance(one, Listing) or one is self.neighbours]
        return replace(description, sections=others).to_html(self.to_svg())

    def _headline(self) -> str:
        opening = "Predicted " if self.target is None else f"Predicted {self.target} = "
        if self.label is None:
            return opening + spell_cell(self.prediction)
        return f"{opening}{self.label}, with probability {self.probability:.4g}"

    def _split(self, most: int | None) -> tuple[list[Contribution], list[tuple[str, float]]]:
        """The largest that add anything, and a line for any others."""
        shown = [
            one for one in self.contributions[:most] if abs(one.amount) > 1e-13 * abs(self.contributions[0].amount)
        ]
        rest = self.contributions[len(shown) :]
        amount = sum(one.amount for one in rest) if len(shown) == most else 0.0
        return shown, [(f"({len(rest):,} more)", amount)] if rest else []

    def _grid(self, most: int | None) -> Grid:
        shown, rest = self._split(most)
        rows: list[list[Cell]] = [["(baseline)", "", spell_cell(self.baseline), ""]]
        rows += [[one.name, one.shown_value, _signed(one.amount), _rough(one.error or 0)] for one in shown]
        rows += [[name, "", _signed(amount), ""] for name, amount in rest]
        rows.append(["(total)", "", spell_cell(self.total), ""])
        header = ["column", "value", "adds", "standard error"][: 3 + (self.method == "sampled")]
        return Grid(f"What adds up to {self.scale}", header, [row[: len(header)] for row in rows])


def spell_cell(value: str | float) -> str:
    """With more digits than a summary has, so that a reader knows the cell again and can check the sum."""
    if isinstance(value, str):
        return value
    return f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:z.6g}"


def _signed(amount: float) -> str:
    return "+" * (amount > 0) + format_cell(amount)


def _rough(error: float) -> str:
    return format_cell(float(f"{error:.2g}"))


def _shortened(path: list[str]) -> list[str]:
    half, left_out = _MOST_STEPS // 2, len(path) - _MOST_STEPS
    return path if left_out < 2 else [*path[:half], f"... {left_out:,} more tests ...", *path[-half:]]


def _finite(item: Any) -> Any:
    """JSON has no infinity, which is the log odds against a class of prior 0."""
    if isinstance(item, dict):
        return {key: _finite(value) for key, value in item.items()}
    if isinstance(item, list):
        return list(map(_finite, item))
    return None if isinstance(item, float) and not math.isfinite(item) else item
