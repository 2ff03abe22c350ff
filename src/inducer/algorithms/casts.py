"""NumPy's conversions and sums under the types that they really have, which its own annotations do not give."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from inducer._jit import Floats

# In a kernel `int(x)` keeps an unsigned type, and Numba joins that with a signed one as a float.
signed = cast(Callable[[Any], int], np.int64)
# In a kernel `False` has a type of its own, which would not match the same field elsewhere.
truth = cast(Callable[[Any], bool], np.bool_)


def sums_by(groups: ArrayLike, amounts: ArrayLike, n_groups: int) -> Floats:
    """The sum of the amounts in each group."""
    return np.bincount(np.asarray(groups), np.asarray(amounts), n_groups).astype(np.float64, copy=False)
