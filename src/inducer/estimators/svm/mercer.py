"""Mercer's condition: a kernel must be a dot product in some space, or there is no margin to widen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from inducer.errors import InputError
from inducer.estimators.base import table_to_learn
from inducer.estimators.svm.models import SVR
from inducer.estimators.svm.points import is_symmetric

_MOST_ROWS = 1000
_ROUNDING = 1e-6  # of the largest eigenvalue, which allows for values that were computed in float32


@dataclass(frozen=True)
class MercerCheck:
    """True if the kernel's matrix is symmetric and has no negative eigenvalue beyond rounding."""

    symmetric: bool
    smallest_eigenvalue: float
    largest_eigenvalue: float
    n_rows: int

    @property
    def holds(self) -> bool:
        return self.symmetric and self.smallest_eigenvalue >= -_ROUNDING * max(self.largest_eigenvalue, 0)

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        found = f"eigenvalues run from {self.smallest_eigenvalue:.3g} to {self.largest_eigenvalue:.3g}"
        reason = f"the kernel's {found}" if self.symmetric else "the kernel is not symmetric"
        return f"Mercer's condition {'holds' if self else 'fails'} on these {self.n_rows:,} rows: {reason}."


def check_mercer(X: Any, kernel: Any = "rbf", **parameters: Any) -> MercerCheck:
    """Test a kernel on up to 1,000 rows of a table, as an `SVC` with these parameters would apply it.

    A failure proves that the kernel is not valid. A pass speaks only for these rows.

    >>> print(check_mercer(X, "sigmoid", gamma=1, coef0=-1))
    """
    model = SVR(kernel=kernel, **parameters)
    model._check_parameters()
    table = table_to_learn(X, takes_sparse=True)
    data = model._training(table, np.zeros(len(table)), None)
    function, points = model._space(data, *model._learn_kernel(data))
    sample = points[np.linspace(0, len(table) - 1, min(len(table), _MOST_ROWS)).round().astype(np.intp)]
    values = function(sample, sample)
    if not np.isfinite(values).all():
        raise InputError("The kernel's values overflow. Use scale=True, or lower gamma or degree.")
    eigenvalues = linalg.eigvalsh(values / 2 + values.T / 2)
    return MercerCheck(is_symmetric(values), float(eigenvalues[0]), float(eigenvalues[-1]), len(values))
