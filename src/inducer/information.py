"""Entropy and information gain, in bits.

Each function takes columns of values: lists, arrays, or pandas or Polars series. A missing value counts as one more
value.

>>> information_gain(["yes", "yes", "no", "no"], ["red", "red", "blue", "blue"])
1.0
"""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inducer.errors import InputError

__all__ = ["conditional_entropy", "entropy", "gain_ratio", "gini", "information_gain", "specific_conditional_entropy"]


def entropy(labels: Iterable[Hashable], *, sample_weight: ArrayLike | None = None) -> float:
    """H(Y) = -sum p log2 p."""
    codes = _codes(labels)
    return _mean_surprise(codes, np.zeros_like(codes), sample_weight)


def gini(labels: Iterable[Hashable], *, sample_weight: ArrayLike | None = None) -> float:
    """1 - sum p ** 2: the chance that two rows drawn at random differ."""
    codes = _codes(labels)
    counts = np.bincount(codes, _weights(sample_weight, len(codes)))
    return float(1 - ((counts / counts.sum()) ** 2).sum())


def specific_conditional_entropy(
    labels: Iterable[Hashable],
    attribute: Iterable[Hashable],
    value: Hashable,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """H(Y | X = value)."""
    codes = _codes([value, *_column(attribute)])
    weights = _weights(sample_weight, len(codes) - 1) * (codes[1:] == codes[0])
    if not weights.any():
        raise InputError(f"No row has the value {value!r}.")
    return _mean_surprise(_codes(labels), codes[1:], weights)


def conditional_entropy(
    labels: Iterable[Hashable], attribute: Iterable[Hashable], *, sample_weight: ArrayLike | None = None
) -> float:
    """H(Y | X): the mean of H(Y | X = x) over the rows."""
    return _mean_surprise(_codes(labels), _codes(attribute), sample_weight)


def information_gain(
    labels: Iterable[Hashable], attribute: Iterable[Hashable], *, sample_weight: ArrayLike | None = None
) -> float:
    """H(Y) - H(Y | X)."""
    codes = _codes(labels)
    remaining = conditional_entropy(codes, attribute, sample_weight=sample_weight)
    gain = entropy(codes, sample_weight=sample_weight) - remaining
    return gain if gain > 1e-14 else 0.0  # what is left below this is rounding


def gain_ratio(
    labels: Iterable[Hashable], attribute: Iterable[Hashable], *, sample_weight: ArrayLike | None = None
) -> float:
    """The gain over H(X), which holds back attributes with many values; 0 for a constant attribute."""
    groups = _codes(attribute)
    gain = information_gain(labels, groups, sample_weight=sample_weight)
    return gain and gain / entropy(groups, sample_weight=sample_weight)


def _mean_surprise(codes: NDArray[np.intp], groups: NDArray[np.intp], sample_weight: ArrayLike | None) -> float:
    """The mean of -log2 P(code | group)."""
    if len(codes) != len(groups):
        raise InputError(f"There are {len(codes):,} labels but {len(groups):,} values of the attribute.")
    weights, n_codes = _weights(sample_weight, len(codes)), codes.max() + 1
    cells, index = np.unique((groups * n_codes + codes)[weights > 0], return_inverse=True)
    counts = np.bincount(index, weights[weights > 0])
    return float(counts @ np.log2(np.bincount(cells // n_codes, counts)[cells // n_codes] / counts) / counts.sum())


def is_blank(value: Any) -> bool:
    """Whether a value is None, a NaN or NaT of any type, or pandas' NA."""
    same = value == value
    return value is None or (same is not True and same is not np.True_)


def _column(column: Any) -> Any:
    if hasattr(column, "__array__") and (column := np.asarray(column)).ndim != 1:
        raise InputError(f"Give one column of values, not an array of shape {column.shape}.")
    if not isinstance(column, Iterable):
        raise InputError(f"Give one column of values, not {column!r}.")
    return column


def _codes(column: Any) -> NDArray[np.intp]:
    values = _column(column)
    if isinstance(values, np.ndarray) and values.dtype != object:
        codes = np.unique(values, return_inverse=True)[1]
    else:
        seen: dict[Hashable, int] = {}
        try:
            codes = np.array([seen.setdefault(value, len(seen)) for value in values], np.intp)
        except TypeError as error:
            raise InputError(f"Give one column of values, not rows of them ({error}).") from None
        blank = np.array(list(map(is_blank, seen)), bool)
        codes[blank[codes]] = len(seen)
    if not len(codes):
        raise InputError("There are no rows.")
    return codes


def _weights(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.float64]:
    weights = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight, np.float64)
    if weights.shape != (n_rows,) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise InputError(f"sample_weight must be {n_rows:,} finite numbers, not negative and not all zero.")
    return weights
