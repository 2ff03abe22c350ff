"""Writing encoded rows as plain numbers: an indicator for each level, gaps filled and flagged, columns rescaled."""

from typing import NamedTuple

from inducer._jit import (
    ConstFloats,
    ConstFloats2,
    ConstInt32s,
    Floats,
    Floats2,
    Int32s,
    Matrix,
    bundle,
    inline,
    kernel,
    unsigned,
)


@bundle
class Placement(NamedTuple):
    """Where each feature goes. A column of -1 is nowhere."""

    n_levels: ConstInt32s  # 0 for a number
    start: ConstInt32s  # in `columns`: of a number's one column, or of a category's levels
    columns: ConstInt32s
    gap: ConstInt32s  # the column that flags a gap
    fill: ConstFloats  # by column, as are the next two
    centre: ConstFloats
    factor: ConstFloats


@inline
def _place(cell: float, feature: int, to: Placement, limit: float) -> tuple[int, float]:
    """The column that a cell sets, and its value there."""
    if to.n_levels[feature]:
        return to.columns[unsigned(to.start[feature] + int(cell))] if cell < to.n_levels[feature] else -1, 1.0
    column = to.columns[unsigned(to.start[feature])]
    value = cell if cell == cell else to.fill[unsigned(column)]
    return column, min(max((value - to.centre[unsigned(column)]) * to.factor[unsigned(column)], -limit), limit)


@kernel
def expand_dense(X: Matrix, to: Placement, limit: float, out: Floats2) -> None:
    """out[rows, columns], with every value held within `limit` of zero."""
    if len(to.columns) == X.shape[1] == out.shape[1] and not _has_indicators(to):
        for row in range(len(X)):
            cells, line = X[row], out[row]
            for at in range(len(line)):
                line[at] = cells[at]
            for at in range(len(line)):
                filler = to.fill[at]
                value = line[at] if line[at] == line[at] else filler
                line[at] = min(max((value - to.centre[at]) * to.factor[at], -limit), limit)
        return
    for row in range(len(X)):
        line = out[row]
        for at in range(len(line)):
            line[at] = 0.0
        for feature in range(X.shape[1]):
            column, value = _place(X[row, feature], feature, to, limit)
            if column >= 0:
                line[unsigned(column)] = value
            if X[row, feature] != X[row, feature] and to.gap[feature] >= 0:
                line[unsigned(to.gap[feature])] = 1.0


@kernel
def expand_sparse(X: Matrix, to: Placement, limit: float, values: Floats, columns: Int32s, starts: Int32s) -> None:
    """The same as CSR arrays, which need room for each cell and each flagged gap."""
    count = starts[0] = 0
    for row in range(len(X)):
        for feature in range(X.shape[1]):
            column, value = _place(X[row, feature], feature, to, limit)
            if column >= 0 and value != 0:
                columns[count], values[count] = column, value
                count += 1
            if X[row, feature] != X[row, feature] and to.gap[feature] >= 0:
                columns[count], values[count] = to.gap[feature], 1.0
                count += 1
        starts[row + 1] = count


@kernel
def score_dense(
    X: Matrix, to: Placement, limit: float, weights: ConstFloats2, intercepts: ConstFloats, out: Floats2
) -> None:
    """out[rows, outputs] = expanded X @ weights.T + intercepts, without expanding X."""
    for row in range(len(X)):
        line = out[row]
        for output in range(len(line)):
            line[output] = intercepts[output]
        for feature in range(X.shape[1]):
            column, value = _place(X[row, feature], feature, to, limit)
            if column >= 0:
                for output in range(len(line)):
                    line[output] += value * weights[output, unsigned(column)]
            if X[row, feature] != X[row, feature] and to.gap[feature] >= 0:
                for output in range(len(line)):
                    line[output] += weights[output, unsigned(to.gap[feature])]


@kernel
def add_sparse_scores(
    values: ConstFloats, columns: ConstInt32s, starts: ConstInt32s, first: int, weights: ConstFloats2, out: Floats2
) -> None:
    """out[rows, outputs] += CSR rows @ weights[:, first:].T"""
    for output in range(len(weights)):
        line = weights[output, first:]
        for row in range(len(out)):
            score = 0.0
            for entry in range(starts[row], starts[row + 1]):
                score += values[unsigned(entry)] * line[unsigned(columns[unsigned(entry)])]
            out[row, output] += score


@inline
def _has_indicators(to: Placement) -> bool:
    found = False
    for feature in range(len(to.n_levels)):
        found |= to.n_levels[feature] > 0
    return found
