import subprocess
import sys
from math import ceil, comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, entropy

from inducer import InputError
from inducer.theory import description_bound, holdout_bound, holdout_size


@pytest.mark.parametrize("delta", [0.5, 0.05, 1e-30])
def test_no_errors_has_a_closed_form(delta):
    assert holdout_bound(0, 100, delta) == pytest.approx(1 - delta ** (1 / 100), rel=1e-12)


def test_all_wrong_promises_nothing():
    assert holdout_bound(7, 7, 0.05) == 1


@given(st.integers(0, 60), st.integers(1, 200), st.floats(1e-4, 0.5))
def test_bound_leaves_delta_in_the_binomial_tail(errors, right, delta):
    n = errors + right
    p = holdout_bound(errors, n, delta)
    assert sum(comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(errors + 1)) == pytest.approx(delta, rel=1e-6)


@pytest.mark.parametrize("true_error", [0.01, 0.2, 0.5, 0.9])
def test_bound_fails_at_most_delta_of_the_time(true_error):
    misleading = [errors for errors in np.arange(81) if holdout_bound(errors, 80, 0.05) < true_error]
    assert binom.pmf(misleading, 80, true_error).sum() <= 0.05


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ((-1, 10, 0.05), "errors"),
        ((11, 10, 0.05), "errors"),
        ((0.2, 10, 0.05), "errors"),
        (("1", 10, 0.05), "errors"),
        ((0, 0, 0.05), "n"),
        ((0, float("inf"), 0.05), "n"),
        ((1, 10, 0), "delta"),
        ((1, 10, 95), "delta"),
        ((1, 10, float("nan")), "delta"),
    ],
)
def test_bad_arguments_are_named(arguments, name):
    with pytest.raises(InputError, match=f"^{name} must"):
        holdout_bound(*arguments)


def test_import_is_light():
    code = "import sys, inducer.theory; print({'sklearn', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(("error", "precision"), [(0, 0.01), (0.1, 0.02), (0.5, 0.05), (0.25, 0.001)])
def test_a_holdout_of_the_planned_size_is_just_precise_enough(error, precision):
    n = holdout_size(error, precision)
    assert holdout_bound(int(error * n), n, 0.05) <= error + precision
    assert holdout_bound(ceil(error * (n - 1)), n - 1, 0.05) > error + precision


@given(st.integers(0, 60), st.integers(1, 200), st.floats(0, 200))
def test_the_description_bound_is_chernoffs_and_never_beats_the_exact_tail(errors, right, bits):
    n, share = errors + right, 0.05 * 2**-bits
    p, rate = description_bound(errors, n, bits, 0.05), errors / n
    assert p >= holdout_bound(errors, n, share) - 1e-12
    if p < 0.999:
        assert n * entropy([rate, 1 - rate], [p, 1 - p]) == pytest.approx(-np.log(share))


def test_a_description_too_long_for_a_float_still_has_a_bound():
    assert description_bound(0, 10**6, 5000, 0.05) == pytest.approx(1 - np.exp(-(5000 * np.log(2) + np.log(20)) / 1e6))
