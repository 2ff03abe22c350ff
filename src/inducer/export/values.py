"""The arithmetic that every model is written in once, and that ONNX and SQL each spell in their own way.

A `Value` stands for a float64 matrix with a line for each scored row. Operators broadcast as NumPy's do. A gap is NaN
or NULL, and must be tested with `is_gap` before it is used, since the two compare differently.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from inducer._jit import Floats2

NEVER = 1e300  # in place of infinity, which SQL lacks


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    operation: str
    width: int
    operands: tuple["Value", ...] = ()
    detail: Any = None

    def __add__(self, other: Any) -> "Value":
        return self if _is_all(other, 0, self) else each("add", self, other)

    def __sub__(self, other: Any) -> "Value":
        return self if _is_all(other, 0, self) else each("subtract", self, other)

    def __mul__(self, other: Any) -> "Value":
        return self if _is_all(other, 1, self) else each("multiply", self, other)

    def __truediv__(self, other: Any) -> "Value":
        return self if _is_all(other, 1, self) else each("divide", self, other)

    def __rtruediv__(self, other: float) -> "Value":
        return each("divide", other, self)

    def __gt__(self, other: Any) -> "Value":
        """Comparisons give truths, which only `where` takes."""
        return each("above", self, other)

    def __ge__(self, other: Any) -> "Value":
        return each("at_least", self, other)

    def __matmul__(self, matrix: Floats2) -> "Value":
        return Value("product", matrix.shape[1], (self,), np.asarray(matrix, np.float64))

    def __getitem__(self, columns: Any) -> "Value":
        """Some columns, by a number, a slice or a list."""
        chosen = np.atleast_1d(np.arange(self.width)[columns])
        return self if np.array_equal(chosen, np.arange(self.width)) else Value("take", len(chosen), (self,), chosen)

    def clip(self, low: float, high: float) -> "Value":
        return each("smaller", each("larger", self, low), high)

    def sum(self) -> "Value":
        """Along each row, as are `max` and `argmax`."""
        return self @ np.ones((self.width, 1))

    def max(self) -> "Value":
        return Value("max", 1, (self,))

    def argmax(self) -> "Value":
        """The first of the greatest."""
        return Value("argmax", 1, (self,))


def constant(numbers: Any) -> Value:
    line = np.asarray(numbers, np.float64).reshape(-1)
    return Value("constant", len(line), (), line)


def each(operation: str, *given: Any) -> Value:
    """Cell by cell: an operator, or equal, is_gap, where, larger, smaller, power, exp, log, sqrt or floor."""
    operands = tuple(one if isinstance(one, Value) else constant(one) for one in given)
    return Value(operation, max(one.width for one in operands), operands)


def where(truth: Value, yes: Any, no: Any) -> Value:
    return each("where", truth, yes, no)


def is_gap(value: Value) -> Value:
    return each("is_gap", value)


def exp(value: Value) -> Value:
    """Held within what every engine can compute."""
    return each("exp", value.clip(-700, 700))


def join(values: Iterable[Value]) -> Value:
    """Side by side."""
    parts = tuple(value for value in values if value.width)
    return parts[0] if len(parts) == 1 else Value("join", sum(part.width for part in parts), parts)


def total(values: Iterable[Value]) -> Value:
    """Added from first to last."""
    return reduce(Value.__add__, values)


def look_up(table: Any, places: Value) -> Value:
    """For each row, the line of table[lines, width] that its one place names."""
    lines = np.asarray(table, np.float64).reshape(len(table), -1)
    return Value("look_up", lines.shape[1], (places,), lines)


def one_hot(places: Value, options: Any) -> Value:
    return where(each("equal", places, options), 1, 0)


def shares(amounts: Value) -> Value:
    return amounts / amounts.sum()


def softmax(scores: Value) -> Value:
    return shares(exp(scores - scores.max()))


def chances(scores: Value, n_classes: int) -> Value:
    """From a score for each class or, for two classes, the second's log odds."""
    return softmax(join([constant(0), scores]) if scores.width < n_classes else scores)


def tanh(value: Value) -> Value:
    """Not every database has its own."""
    return 2 / (exp(value * -2) + 1) - 1


class _Step(Protocol):
    @property
    def operands(self) -> Sequence[Self]: ...


_Node = TypeVar("_Node", bound=_Step)


def in_order(results: Sequence[_Node]) -> list[_Node]:
    """Everything that the results need, each once and after its operands. The chain may be too long for recursion."""
    done: dict[_Node, None] = {}
    waiting = [(result, False) for result in reversed(results)]
    while waiting:
        node, ready = waiting.pop()
        if ready:
            done[node] = None
        elif node not in done:
            waiting.append((node, True))
            waiting += [(operand, False) for operand in reversed(node.operands) if operand not in done]
    return list(done)


def _is_all(other: Any, number: float, value: Value) -> bool:
    return not isinstance(other, Value) and np.size(other) in (1, value.width) and bool(np.all(other == number))
