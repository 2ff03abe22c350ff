"""Naive Bayes as the textbook has it, one cell at a time."""

import math
import statistics
from collections import Counter


def posterior(rows, labels, kinds, query, alpha):
    """Each row is a list of cells: a float, a level or a list of words, by `kinds`. None is a gap."""
    scores = {}
    for label in sorted(set(labels)):
        scores[label] = math.log(labels.count(label) / len(labels))
        for column, kind in enumerate(kinds):
            every = [row[column] for row in rows if row[column] is not None]
            own = [
                row[column] for row, its in zip(rows, labels, strict=True) if its == label and row[column] is not None
            ]
            if query[column] is not None:
                scores[label] += _log_chance(kind, query[column], own, every, alpha)
    odds = [math.exp(score - max(scores.values())) for score in scores.values()]
    return [each / sum(odds) for each in odds]


def _log_chance(kind, cell, own, every, alpha):
    if kind == "number":
        spread = statistics.pvariance(every) if every else 0
        if not spread:
            return 0
        variance = max(statistics.pvariance(own or every), 1e-9 * spread)
        return -((cell - statistics.fmean(own or every)) ** 2) / (2 * variance) - math.log(math.tau * variance) / 2
    if kind == "category":
        cell, own, every = [cell], [[level] for level in own], [[level] for level in every]
    counts, known = Counter(word for words in own for word in words), {word for words in every for word in words}
    return sum(
        math.log((counts[word] + alpha) / (counts.total() + alpha * len(known))) for word in cell if word in known
    )
