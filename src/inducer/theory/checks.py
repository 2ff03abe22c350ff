"""Checks on arguments, shared by the calculators."""

import math
from numbers import Integral, Real
from typing import Any

from inducer.errors import InputError

_EXAMPLES = {"delta": "0.05 for 95% confidence", "coverage": "0.9", "precision": "0.02"}


class SearchTooLarge(InputError):
    """An exponential search beyond its stated limit."""


def check_fraction(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        example = _EXAMPLES.get(name, "0.1")
        raise InputError(f"{name} must lie strictly between 0 and 1, such as {example}; got {value!r}.")
    return float(value)


def check_count(name: str, value: Any, low: int = 0, high: float = math.inf) -> int:
    """Integers never pass through a float, which 2**2000 would overflow."""
    whole = isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer())
    if isinstance(value, bool) or not whole or not low <= value <= high:
        span = f"from {low} to {high:,}" if high < math.inf else f"of at least {low}"
        shown = "a far larger one" if whole and abs(value) > 1e30 else repr(value)
        raise InputError(f"{name} must be a whole number {span}; got {shown}.")
    return int(value)
