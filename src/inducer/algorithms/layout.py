"""Which columns a design matrix has, and where each feature goes. As kernels, since a small fit would notice NumPy."""

import math

from inducer._jit import (
    ConstFloats,
    ConstInt32s,
    ConstInts,
    Floats,
    Floats2,
    Int32s,
    Int32s2,
    Matrix,
    inline,
    kernel,
    unsigned,
)

NUMBER, GAP = -1, -2  # in place of a level
LEFT_OUT = -1.0  # in place of a level's weight
SMALLEST, LARGEST = 1e-100, 1e100  # squares of weighted sums must neither vanish nor overflow


@kernel
def weigh_levels(X: Matrix, weights: ConstFloats, n_levels: ConstInts, totals: Floats) -> None:
    """Add each row's weight to its levels. totals[levels] holds those of one feature after another."""
    start = 0
    for feature in range(X.shape[1]):
        for row in range(len(X) if n_levels[feature] else 0):
            if X[row, feature] < n_levels[feature]:
                totals[unsigned(start + int(X[row, feature]))] += weights[row]
        start += n_levels[feature]


@kernel
def first_extreme(low: ConstFloats, high: ConstFloats) -> int:
    """The first feature whose values are too large, or too small and yet vary; or -1."""
    for feature in range(len(low)):
        size = max(-low[feature], high[feature])
        if size > LARGEST or (size < SMALLEST and low[feature] < high[feature]):
            return feature
    return -1


@inline
def _set_indicator(figures: Floats2, column: int, share: float) -> None:
    share = 1.0 if share > 1 - 1e-13 else max(share, 0.0)
    figures[0, column], figures[1, column] = share, math.sqrt(share * (1 - share))
    figures[2, column], figures[3, column] = 0.0, 1.0


@kernel
def list_columns(
    n_levels: ConstInts,
    totals: ConstFloats,
    present: ConstFloats,
    mean: ConstFloats,
    spread: ConstFloats,
    n_gaps: ConstFloats,
    weight: float,
    n_centred: int,
    n_scaled: int,
    places: Int32s2,
    figures: Floats2,
) -> int:
    """Fills places[feature and level, columns] and figures[mean, spread, centre and scale, columns]. Returns how many.

    `totals` is by level, and the next four are moments by feature. Only the first few features are centred and scaled.
    """
    count = start = 0
    for feature in range(len(n_levels)):
        if not n_levels[feature]:
            places[0, count], places[1, count] = feature, NUMBER
            figures[0, count], figures[1, count] = mean[feature], spread[feature]
            figures[2, count] = mean[feature] if feature < n_centred else 0.0
            figures[3, count] = spread[feature] if feature < n_scaled and spread[feature] > 0 else 1.0
            count += 1
        for level in range(n_levels[feature]):
            if totals[start + level] != LEFT_OUT:
                places[0, count], places[1, count] = feature, level
                _set_indicator(figures, count, totals[start + level] / weight)
                count += 1
        if n_gaps[feature]:
            places[0, count], places[1, count] = feature, GAP
            _set_indicator(figures, count, (weight - present[feature]) / weight)
            count += 1
        start += n_levels[feature]
    return count


@kernel
def place_features(features: ConstInt32s, levels: ConstInt32s, by_feature: Int32s2, columns: Int32s) -> int:
    """Fills by_feature[n_levels, start and gap, features] and `columns`, as in a Placement. Returns the latter's size.

    `columns` is written only as far as it reaches, so an empty one asks for the size.
    """
    for feature in range(by_feature.shape[1]):
        by_feature[0, feature], by_feature[2, feature] = 0, -1
    for column in range(len(features)):
        by_feature[0, features[column]] = max(by_feature[0, features[column]], levels[column] + 1)
    size = 0
    for feature in range(by_feature.shape[1]):
        by_feature[1, feature] = size
        size += max(by_feature[0, feature], 1)
    for at in range(len(columns)):
        columns[at] = -1
    for column in range(len(features)):
        place = by_feature[1, features[column]] + max(levels[column], 0)
        if levels[column] == GAP:
            by_feature[2, features[column]] = column
        elif place < len(columns):
            columns[place] = column
    return size
