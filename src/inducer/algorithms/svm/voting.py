"""From the decision values of all pairs of classes to votes and probabilities."""

import math

from inducer._jit import ConstFloats, ConstFloats2, Floats2, kernel

_LARGEST = 1e300


@kernel
def vote(sums: Floats2, intercepts: ConstFloats, slopes: ConstFloats2, scores: Floats2, shares: Floats2) -> None:
    """sums[rows, pairs] become decision values, positive for the first class of a pair. The outputs start as zeros.

    scores[rows, classes] are the votes, plus under a third of a vote for the sum of the decision values. shares, unless
    it has no rows, gets 1 / (1 + the sum of the odds against the class in its pairs), normalised (Price et al., 1995).
    Classes that this would put above the one with the best score share equally with it.
    """
    n_classes = scores.shape[1]
    for row in range(len(sums)):
        values, score, first_pair = sums[row], scores[row], 0
        for pair in range(len(values)):
            value = values[pair] + intercepts[pair]
            values[pair] = min(max(value, -_LARGEST), _LARGEST) if value == value else 0.0
        winner = 0
        for one in range(n_classes):
            votes, confidence, pair = 0, 0.0, one - 1
            for other in range(one):
                votes, confidence = votes + (values[pair] < 0), confidence - values[pair]
                pair += n_classes - other - 2
            for pair in range(first_pair, first_pair + n_classes - one - 1):
                votes, confidence = votes + (values[pair] >= 0), confidence + values[pair]
            first_pair += n_classes - one - 1
            score[one] = votes + confidence / (3 * (abs(confidence) + 1))
            winner = one if score[one] > score[winner] else winner
        if not len(shares):
            continue
        share, pair, total = shares[row], 0, 0.0
        for one in range(n_classes):
            for other in range(one + 1, n_classes):
                odds = math.exp(min(max(values[pair] * slopes[pair, int(values[pair] >= 0)], -200.0), 200.0))
                share[one], share[other], pair = share[one] + 1 / odds, share[other] + odds, pair + 1
            share[one] = 1 / (1 + share[one])
            total += share[one]
        pooled, count, level = 0.0, 0, share[winner]
        for one in range(n_classes):
            pooled, count = pooled + share[one] * (share[one] >= level), count + (share[one] >= level)
        for one in range(n_classes):
            lead = 1e-13 * ((one == winner) * count - 1)
            share[one] = (pooled / count * (1 + lead) if share[one] >= level else share[one]) / total
