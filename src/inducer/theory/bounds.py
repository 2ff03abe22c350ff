"""Bounds on a hypothesis's true error."""

from numbers import Real

from scipy.special import betainccinv

from inducer.errors import InputError


def holdout_bound(errors: int, n: int, delta: float) -> float:
    """The exact one-sided binomial (Clopper-Pearson) upper bound on the true error.

    If a hypothesis chosen without sight of `n` independent test rows gets `errors` of them wrong, its true error is
    at most the result, with probability 1 - `delta`. The result is the p at which P(Binomial(n, p) <= errors) = delta.

    >>> round(holdout_bound(0, 100, 0.05), 4)
    0.0295
    """
    if not _is_count(n) or n < 1:
        raise InputError(f"n must be a whole number of test rows, at least 1; got {n!r}.")
    if not _is_count(errors) or errors > n:
        raise InputError(f"errors must be a whole number from 0 to n = {n}; got {errors!r}.")
    if not isinstance(delta, Real) or not 0 < delta < 1:
        raise InputError(f"delta must lie strictly between 0 and 1, such as 0.05 for 95% confidence; got {delta!r}.")
    # Inverting the upper tail keeps a tiny delta, which 1 - delta would round away.
    return 1.0 if errors == n else float(betainccinv(errors + 1, n - errors, delta))


def _is_count(value: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value >= 0 and float(value).is_integer()
