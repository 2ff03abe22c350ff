"""The rules that an estimator's parameters must meet, in scikit-learn's notation, and the check of them."""

from functools import cache
from numbers import Integral, Real
from typing import Any

from sklearn.utils._param_validation import HasMethods, Interval, InvalidParameterError, StrOptions, make_constraint

from inducer.errors import InputError

__all__ = ["COMMON_CONSTRAINTS", "HasMethods", "StrOptions", "at_least", "between", "check_parameters"]


def at_least(low: int) -> Interval:
    return Interval(Integral, low, None, closed="left")


def between(low: float, high: float | None, closed: str) -> Interval:
    return Interval(Real, low, high, closed=closed)


COMMON_CONSTRAINTS = {
    "n_jobs": [at_least(1), Interval(Integral, None, -1, closed="right"), None],
    "random_state": ["random_state"],
}


def check_parameters(model: Any) -> None:
    """Against its `_parameter_constraints`. scikit-learn's own check is slower, and only words the refusal."""
    if all(_is_allowed(getattr(model, name), ways, passed) for name, ways, passed in _ways(model.__class__)):
        return
    try:
        model._validate_params()
    except InvalidParameterError as error:
        raise InputError(str(error)) from None


@cache
def _ways(cls: Any) -> list[tuple[str, list[Any], set[Any]]]:
    """How each parameter may be given, and the plain values that have passed. A small fit would notice the work."""
    rules = {name: cls._parameter_constraints.get(name, "no_validation") for name in cls._get_param_names()}
    return [(name, list(map(make_constraint, rule)), set()) for name, rule in rules.items() if rule != "no_validation"]


def _is_allowed(value: Any, ways: list[Any], passed: set[Any]) -> bool:
    key = (type(value), value) if value is None or type(value) in (bool, int, float, str) else None
    if key in passed:
        return True
    allowed = any(way.is_satisfied_by(value) for way in ways)
    if allowed and key and len(passed) < 100:
        passed.add(key)
    return allowed
