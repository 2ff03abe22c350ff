"""Judging a simulation by a binomial test, so that no seed has to be lucky."""

from scipy.stats import binomtest

LEVEL = 1e-3


def happens_at_most(outcomes, chance):
    """Whether independent trials are consistent with a chance of this much or less."""
    return binomtest(int(sum(outcomes)), len(outcomes), chance, "greater").pvalue > LEVEL


def happens_about(outcomes, chance):
    return binomtest(int(sum(outcomes)), len(outcomes), chance).pvalue > LEVEL
