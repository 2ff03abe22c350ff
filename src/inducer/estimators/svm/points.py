"""The numbers that a kernel is given."""

from dataclasses import replace

import numpy as np

from inducer._jit import Floats2
from inducer.algorithms.svm.kernels import KernelMatrix, Points
from inducer.errors import InputError
from inducer.estimators.base import Training
from inducer.estimators.design import NUMBER, Design
from inducer.table import Schema, SparseRows

_DENSE_ENOUGH = 8  # cells for each stored entry, up to which dense rows are faster and not much larger
_FAR_OUT = 1e4  # standard deviations from zero, at which even a sparse column is centred


def kernel_design(data: Training, schema: Schema, kind: str, scale: bool, n_threads: int) -> Design:
    """Centred even without `scale` where that changes no answer, since a far origin costs digits."""
    design = Design.learn(data, schema, scale=scale and kind != "precomputed", takes_sparse=True, n_threads=n_threads)
    if kind not in ("rbf", "linear"):
        return design
    numbers = (design.level == NUMBER) & (design.feature < schema.n_features - schema.n_words)
    if isinstance(data.X, SparseRows) and np.prod(data.X.shape) <= _DENSE_ENOUGH * data.X.sparse.nnz:
        design = replace(design, sparse=bool(data.n_levels.any() or schema.n_words))
    if design.sparse:
        numbers &= (design.spread > 0) & (np.abs(design.mean) > _FAR_OUT * design.spread)
    return replace(design, centre=np.where(numbers, design.mean, design.centre))


def resolved_gamma(gamma: float | str, design: Design, scale: bool) -> float:
    """For "scale", one over the sum of the columns' variances. Raw columns vary about their common mean."""
    if gamma != "scale":
        return 1 / design.width if gamma == "auto" else float(gamma)
    variance = float(((design.spread / design.scale) ** 2).sum() + (0 if scale else design.width * design.mean.var()))
    return 1 / variance if variance else 1.0


def precomputed_matrix(data: Training) -> Floats2:
    """The values among the rows that have weight."""
    n_rows, n_columns = len(data.kept), data.X.shape[1]
    if n_rows != n_columns:
        raise InputError(
            f"Precomputed matrix must be a square matrix. Input is a {n_rows}x{n_columns} matrix. Give the kernel's "
            "value for each pair of training rows, or name a kernel."
        )
    matrix = data.X.toarray() if isinstance(data.X, SparseRows) else data.X
    matrix = matrix if data.kept.all() else matrix[:, data.kept]
    if data.n_levels.any() or np.isnan(matrix.min()):
        raise InputError("A precomputed kernel must hold only numbers, without NaN or blanks.")
    return matrix


def is_symmetric(values: Floats2) -> bool:
    return bool(np.abs(values - values.T).max() <= 1e-4 * np.abs(values).max())


def require_symmetry(function: KernelMatrix, points: Points) -> None:
    """On a sample of the rows."""
    sample = points[:: 1 + points.shape[0] // 200]
    if not is_symmetric(function(sample, sample)):
        raise InputError("A kernel must be symmetric, but K(a, b) differs from K(b, a) for some training rows.")
