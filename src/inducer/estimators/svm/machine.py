"""A fitted support vector machine, as plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from inducer._jit import Floats, Floats2, Int32s, Ints
from inducer._records import record
from inducer.algorithms.compressed import as_array
from inducer.algorithms.soundness import are_counts, are_finite, is_csr
from inducer.algorithms.svm.expansion import Expansion, expansion_of
from inducer.algorithms.svm.kernels import Points, SVMKernel, checked
from inducer.estimators.design import Design


@record
@dataclass(frozen=True, eq=False)
class SupportVectorMachine:
    """For classes i < j, and positive for i, with z = (expanded row - design.centre) / design.scale:

        decision = intercepts[pair] + the sum over i's vectors v of coefficients[j - 1, v] K(z, z of v)
                                    + the sum over j's vectors v of coefficients[i, v] K(z, z of v)

    Pairs are in the order (0, 1), (0, 2), ..., (1, 2), ... A regressor has one group of vectors and one "pair", whose
    decision value is the prediction.
    """

    kernel: SVMKernel
    support: Ints  # the training rows, class by class
    cells: Any  # their expanded values in the user's units: [vectors, design columns], or the data of a CSR matrix
    columns: Int32s | None  # its indices
    starts: Int32s | None  # its row pointers
    width: int
    counts: Ints  # of vectors in each class
    coefficients: Floats2
    intercepts: Floats
    slopes: Floats2  # [pairs, 2]: the log odds for each unit of decision value, below zero and from zero up
    norms: Floats  # of each pair's w, in the kernel's feature space
    n_steps: Ints
    converged: bool

    @property
    def vectors(self) -> Points:
        if self.starts is None:
            return self.cells
        return sparse.csr_array((self.cells, self.columns, self.starts), (len(self.support), self.width))

    def expansion(self, design: Design, function: Any) -> Expansion:
        """What computes the sums, made once. `function` is the user's kernel, if there is one."""
        if not self._lookups:
            self._lookups.append(self._new_expansion(design, function))
        return self._lookups[0]

    def is_sound(self, design: Design, n_groups: int) -> bool:
        if not (isinstance(self.kernel, SVMKernel) and self.kernel.is_sound() and type(self.converged) is bool):
            return False
        n_vectors, n_pairs = len(self.support), len(self.intercepts)
        shapes = [(max(1, n_groups - 1), n_vectors), (n_pairs,), (n_pairs, 2), (n_pairs,)]
        return bool(
            all(map(are_finite, (self.coefficients, self.intercepts, self.slopes, self.norms), shapes))
            and all(map(are_counts, (self.support, self.counts, self.n_steps), (n_vectors, n_groups, n_pairs)))
            and sum(self.counts.tolist()) == n_vectors
            and (self.slopes > 0).all()
            and self._has_sound_vectors(design)
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without the cached lookups

    @cached_property
    def _lookups(self) -> list[Expansion]:
        return []

    def _new_expansion(self, design: Design, function: Any) -> Expansion:
        if self.kernel.kind == "precomputed":
            return Expansion(lambda values: as_array(values[:, self.support]), self.counts, self.coefficients)
        kernel = self.kernel if self.kernel.has_formula else checked(function)
        return expansion_of(kernel, _standardised(self.vectors, design), self.counts, self.coefficients)

    def _has_sound_vectors(self, design: Design) -> bool:
        if self.kernel.kind == "precomputed":
            return self.starts is None and bool((self.support < design.width).all())
        if type(self.width) is not int or self.width != design.width or design.sparse == (self.starts is None):
            return False
        shape = len(self.support), self.width
        return is_csr(self.cells, self.columns, self.starts, shape) if design.sparse else are_finite(self.cells, shape)


def stored_vectors(rows: Points) -> tuple[Any, Int32s | None, Int32s | None, int]:
    """The fields `cells`, `columns`, `starts` and `width`."""
    if sparse.issparse(rows):
        return rows.data, rows.indices.astype(np.int32), rows.indptr.astype(np.int32), int(rows.shape[1])
    return np.ascontiguousarray(rows), None, None, rows.shape[1]


def _standardised(rows: Points, design: Design) -> Points:
    if not sparse.issparse(rows):
        return (rows - design.centre) * (1 / design.scale)
    if design.centre.any():
        rows = rows - sparse.csr_array(np.ones((rows.shape[0], 1))) @ sparse.csr_array(design.centre[None])
    return sparse.csr_array((rows.data * (1 / design.scale)[rows.indices], rows.indices, rows.indptr), rows.shape)
