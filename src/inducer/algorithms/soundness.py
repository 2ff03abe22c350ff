"""Checks on the arrays that a model file supplies, before a kernel trusts them."""

from typing import Any

import numpy as np

Shape = tuple[int | None, ...] | int  # None allows any length, and a number any shape with that many axes


def is_array(array: Any, dtype: Any, shape: Shape) -> bool:
    """Whether it is a C array of this type and shape."""
    shape = (None,) * shape if isinstance(shape, int) else shape
    if not (isinstance(array, np.ndarray) and array.dtype == dtype and array.ndim == len(shape)):
        return False
    fits = all(wanted is None or wanted == length for wanted, length in zip(shape, array.shape, strict=True))
    return fits and array.flags.c_contiguous


def are_finite(array: Any, shape: Shape, dtype: Any = np.float64) -> bool:
    return is_array(array, dtype, shape) and bool(np.isfinite(array).all())


def are_counts(array: Any, length: int | None, dtype: Any = np.int64) -> bool:
    """Whether it is a vector of whole numbers, none negative."""
    return is_array(array, dtype, (length,)) and bool((array >= 0).all())


def is_csr(values: Any, columns: Any, starts: Any, shape: tuple[int, int]) -> bool:
    """Whether these are the arrays of a finite CSR matrix of this shape, with 32-bit indices."""
    if not (are_counts(starts, shape[0] + 1, np.int32) and starts[0] == 0 and (np.diff(starts) >= 0).all()):
        return False
    count = int(starts[-1])
    return are_counts(columns, count, np.int32) and bool((columns < shape[1]).all()) and are_finite(values, (count,))
