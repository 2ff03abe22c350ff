"""Bounds on a hypothesis's true error."""

import math
from bisect import bisect_left

from scipy.special import betainccinv, rel_entr

from inducer.errors import InputError
from inducer.theory.checks import check_count, check_fraction

LIKE_NEW_ROWS = "drawn independently from the source that new rows come from"
HOLDOUT_ASSUMES = f"It assumes that the test rows played no part in choosing the model, and were {LIKE_NEW_ROWS}."
MAX_EXAMPLES = 10**15  # Beyond this a float no longer tells one count from the next.


def holdout_bound(errors: int, n: int, delta: float) -> float:
    """The exact one-sided binomial (Clopper-Pearson) upper bound on the true error.

    If a hypothesis chosen without sight of `n` independent test rows gets `errors` of them wrong, its true error is
    at most the result, with probability 1 - `delta`. The result is the p at which P(Binomial(n, p) <= errors) = delta.

    >>> round(holdout_bound(0, 100, 0.05), 4)
    0.0295
    """
    n = check_count("n", n, 1, MAX_EXAMPLES)
    return _binomial_upper(check_count("errors", errors, 0, n), n, check_fraction("delta", delta))


def holdout_size(error: float, precision: float, delta: float = 0.05) -> int:
    """The fewest test rows whose holdout bound lies within `precision` of an observed error rate of `error`.

    >>> holdout_size(0, 0.01)
    299
    """
    precision, delta = check_fraction("precision", precision), check_fraction("delta", delta)
    if not 0 <= error <= 1:
        raise InputError(f"error must be a rate from 0 to 1; got {error!r}.")

    def is_enough(n: int) -> bool:
        return _binomial_upper(error * n, n, delta) <= error + precision

    plenty = -math.log(delta) / precision / precision + 2 / precision  # twice what Hoeffding's bound needs
    most = math.ceil(min(plenty, MAX_EXAMPLES))
    if not is_enough(most):
        raise InputError(f"A precision of {precision:g} needs over {MAX_EXAMPLES:.0e} rows. Ask for less.")
    return bisect_left(range(most), True, lo=1, key=is_enough)


def kl_upper(rate: float, budget: float) -> float:
    """The largest p with kl(rate || p) <= budget, in nats, rounded up."""
    low, high = rate, 1.0
    for _ in range(60):
        middle = (low + high) / 2
        within = rel_entr(rate, middle) + rel_entr(1 - rate, 1 - middle) <= budget
        low, high = (middle, high) if within else (low, middle)
    return high


def description_bound(errors: int, n: int, bits: float, delta: float) -> float:
    """Occam's bound for a hypothesis that takes `bits` to write in a prefix code fixed before the rows were drawn.

    Each hypothesis gets the share 2**-bits of delta. That is too small for a float, so the binomial tail is replaced
    by Chernoff's bound on it.
    """
    n = check_count("n", n, 1, MAX_EXAMPLES)
    rate = check_count("errors", errors, 0, n) / n
    if not bits >= 0:
        raise InputError(f"bits must not be negative; got {bits!r}.")
    return kl_upper(rate, (bits * math.log(2) - math.log(check_fraction("delta", delta))) / n)


def _binomial_upper(errors: float, n: int, delta: float) -> float:
    # Inverting the upper tail keeps a tiny delta, which 1 - delta would round away.
    return 1.0 if errors >= n else float(betainccinv(errors + 1, n - errors, delta))
