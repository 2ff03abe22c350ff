"""From what least squares knows beyond its answer, to the doubt about each coefficient."""

import math

from inducer._jit import ConstBytes, ConstFloats, Floats, Floats2, Ints, Matrix, kernel

ESTIMATED, REFERENCE, CONSTANT, COLLINEAR, INFLATED = range(5)
_INFLATION = 1000  # of a coefficient's variance, by the other columns


@kernel
def add_intercept(factor: Matrix, centre: ConstFloats, own: float, whole: Floats2) -> None:
    """whole[1 + columns, 1 + rank], from zero, = the covariance's factor with the intercept first.

    `own` is the standard error of the score at the centre, for noise of variance 1.
    """
    whole[0, 0] = own
    for row in range(len(factor)):
        for at in range(factor.shape[1]):
            whole[1 + row, 1 + at] = factor[row, at]
            whole[0, 1 + at] -= centre[row] * factor[row, at]


@kernel
def judge_terms(
    factor: Floats2,
    null: Matrix,
    spread: ConstFloats,
    omitted: ConstBytes,
    weight: float,
    lengths: Floats,
    status: Ints,
) -> None:
    """lengths[1 + terms] = those of the factor's rows, and status[terms]. With a weight of 0, none is INFLATED."""
    for row in range(len(factor)):
        squares = 0.0
        for at in range(factor.shape[1]):
            squares += factor[row, at] * factor[row, at]
        lengths[row] = math.sqrt(squares)
    for term in range(len(status)):
        reach = lengths[1 + term] * spread[term]
        status[term] = INFLATED if reach * reach * weight > _INFLATION else ESTIMATED
    for relation in range(null.shape[1]):
        largest = 0.0
        for term in range(len(status)):
            largest = max(largest, abs(null[term, relation]) * spread[term])
        for term in range(len(status)):
            if abs(null[term, relation]) * spread[term] > 1e-6 * largest:
                status[term] = COLLINEAR
    for term in range(len(status)):
        if omitted[term] or spread[term] == 0:
            status[term] = CONSTANT if spread[term] == 0 else REFERENCE
