"""What is true of every learner. A new entry in the catalog gets these tests with no change here."""

import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError

import inducer
from inducer import InputError
from inducer.description import Description
from inducer.table import as_table
from tests.learners import (
    RANDOMISED,
    answers,
    every_classifier,
    every_estimator,
    every_regressor,
    mixed_table,
    quick,
)

FORMS = {
    "pandas": lambda frame: frame,
    "categorical": lambda frame: frame.astype({"colour": "category", "shape": "category"}),
    "polars": lambda frame: pl.DataFrame(
        {name: [None if pd.isna(cell) else cell for cell in frame[name]] for name in frame}
    ),
    "table": as_table,
    "array": lambda frame: frame.to_numpy(object),
}


def assert_same(actual, expected):
    assert_allclose(actual, expected, rtol=1e-7, atol=1e-7)


def assert_same_but_for_chance(cls, actual, answer_with_seed):
    """Exactly, or for a randomised learner about as closely as two seeds agree."""
    expected = answer_with_seed(0)
    if cls not in RANDOMISED:
        assert_same(actual, expected)
    else:
        assert np.abs(actual - expected).mean() <= 1.5 * np.abs(answer_with_seed(1) - expected).mean() + 1e-9


def uneven_weights(n_rows):
    """With these, two splits tie only if they part the training rows alike."""
    return np.random.default_rng(1).uniform(1, 2, n_rows)


@every_estimator
def test_beats_the_baseline_on_new_rows(cls):
    model = quick(cls).fit(*mixed_table(cls, 600))
    assert model.score(*mixed_table(cls, seed=1)) > 0.6


@every_estimator
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_gives_one_model_and_is_left_alone(cls, form):
    (X, y), (new, _) = mixed_table(cls), mixed_table(cls, seed=1)
    weights = uneven_weights(len(y))
    expected = answers(quick(cls).fit(X, y, sample_weight=weights.copy()), new)
    given, given_new = FORMS[form](X), FORMS[form](new)
    before = copy.deepcopy((given, given_new, y, weights))
    model = quick(cls).fit(given, y, sample_weight=weights)
    assert_array_equal(answers(model, given_new), expected)
    assert_array_equal(answers(model, new), expected)
    for now, earlier in zip((given, given_new, y, weights), before, strict=True):
        assert_array_equal(np.asarray(now).astype(str), np.asarray(earlier).astype(str))


@every_estimator
def test_the_layout_of_an_array_does_not_matter_and_it_is_left_alone(cls):
    frame, y = mixed_table(cls)
    X = np.ascontiguousarray(frame[["size", "age", "noise"]].to_numpy(np.float32), np.float64)
    before, expected = X.copy(), answers(quick(cls).fit(X.copy(), y), X.copy())
    frozen = X.copy()
    frozen.flags.writeable = False
    strided, reversed_ = np.repeat(X, 2, axis=1)[:, ::2], X[::-1].copy()[::-1]
    for given in (X, frozen, np.asfortranarray(X), strided, reversed_, X.astype(np.float32), X.astype(">f8")):
        assert_same(answers(quick(cls).fit(given, y), given), expected)
        assert_array_equal(given, before)


@every_estimator
@pytest.mark.parametrize("form", FORMS)
def test_column_order_and_batch_size_do_not_matter_at_prediction(cls, form):
    (X, y), (new, _) = mixed_table(cls), mixed_table(cls, 21, seed=1)
    new.loc[3, "colour"], new.loc[4, "shape"], new.loc[5, "size"] = "mauve", None, np.nan
    model = quick(cls).fit(X, y)
    expected = answers(model, new)
    given = FORMS[form](new if form == "array" else new[new.columns[::-1]])
    assert_same(answers(model, given), expected)
    assert_same(np.concatenate([answers(model, given[row : row + 1]) for row in range(len(new))]), expected)


@every_estimator
def test_column_order_does_not_matter_in_training(cls):
    X, y = mixed_table(cls)
    weights = uneven_weights(len(y))
    actual = answers(quick(cls).fit(X[X.columns[::-1]], y, sample_weight=weights), X)
    assert_same_but_for_chance(
        cls, actual, lambda seed: answers(quick(cls, random_state=seed).fit(X, y, sample_weight=weights), X)
    )


@every_classifier
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_names_of_the_labels_do_not_matter(cls, n_classes):
    X, y = mixed_table(cls, n_classes=n_classes)
    weights, backwards = uneven_weights(len(y)), -np.unique(y, return_inverse=True)[1]
    actual = quick(cls).fit(X, backwards, sample_weight=weights).predict_proba(X)[:, ::-1]
    assert_same_but_for_chance(
        cls, actual, lambda seed: quick(cls, random_state=seed).fit(X, y, sample_weight=weights).predict_proba(X)
    )


@every_estimator
def test_the_unit_and_origin_of_a_column_do_not_matter(cls):
    def converted(frame):
        return frame.assign(size=frame["size"] * 1e-6, age=frame["age"] - 100, noise=frame["noise"] * 1e4 + 1.7e9)

    (X, y), (new, _) = mixed_table(cls), mixed_table(cls, seed=1)
    new.loc[:9, "size"] = np.nan
    assert_same(answers(quick(cls).fit(converted(X), y), converted(new)), answers(quick(cls).fit(X, y), new))


@every_regressor
@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e9, 0), (1, 1e3)])
def test_the_unit_and_origin_of_the_target_do_not_matter(cls, unit, origin):
    X, y = mixed_table(cls)
    assert_same((quick(cls).fit(X, y * unit + origin).predict(X) - origin) / unit, quick(cls).fit(X, y).predict(X))


@every_estimator
@pytest.mark.parametrize("settings", [{}, {"min_samples_leaf": 7}], ids=["default", "leaf-size"])
def test_a_whole_weight_repeats_the_row(cls, settings):
    (X, y), (new, _) = mixed_table(cls), mixed_table(cls, seed=1)
    weights = np.random.default_rng(2).integers(0, 4, len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    actual = answers(quick(cls, **settings).fit(X, y, sample_weight=weights), new)
    assert_same_but_for_chance(
        cls, actual, lambda seed: answers(quick(cls, **settings, random_state=seed).fit(X.iloc[rows], y[rows]), new)
    )


@every_estimator
def test_weight_zero_deletes_the_row(cls):
    (X, y), (new, _) = mixed_table(cls), mixed_table(cls, seed=1)
    kept = np.arange(len(y)) % 3 > 0
    X.loc[0, "colour"], X.loc[3, "size"], new.loc[0, "colour"] = "mauve", 1e6, "mauve"
    actual = answers(quick(cls).fit(X, y, sample_weight=kept), new)
    assert_same(actual, answers(quick(cls).fit(X[kept], y[kept]), new))


@every_classifier
@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_sum_to_one_and_agree_with_the_label(cls, n_classes):
    new, _ = mixed_table(cls, seed=1)
    new.loc[0], new.loc[1] = [np.nan, None, np.nan, None, np.nan], [1e30, "mauve", -1e30, "odd", 0]
    model = quick(cls).fit(*mixed_table(cls, n_classes=n_classes))
    shares = model.predict_proba(new)
    assert shares.shape == (len(new), n_classes)
    assert (shares >= 0).all()
    assert_allclose(shares.sum(axis=1), 1, rtol=1e-12)
    assert_array_equal(model.predict(new), model.classes_[shares.argmax(axis=1)])


@every_estimator
def test_threads_and_saving_do_not_change_the_model(cls, tmp_path):
    (X, y), (new, _) = mixed_table(cls, 5000), mixed_table(cls, 9000, seed=1)
    models = [quick(cls, n_jobs=n_jobs, n_estimators=4).fit(X, y) for n_jobs in (1, 2, 3)]
    inducer.save(models[0], tmp_path / "model.inducer")
    for model in (*models[1:], inducer.load(tmp_path / "model.inducer")):
        assert_array_equal(answers(model, new), answers(models[0], new))


DEGENERATE = {
    "one row": lambda X, y: (X[:1], y[:1]),
    "two rows": lambda X, y: (X[:2], y[:2]),
    "one answer": lambda X, y: (X, np.repeat(y[:1], len(y))),
    "one row repeated": lambda X, y: (X.iloc[[0] * len(y)], y),
    "constant columns": lambda X, y: (X.assign(size=1.5, colour="red"), y),
    "empty columns": lambda X, y: (X.assign(size=np.nan, colour=None), y),
    "only empty columns": lambda X, y: (X[["size"]] * np.nan, y),
    "extreme numbers": lambda X, y: (X.assign(size=np.sign(X["size"]) * 1.7e308, noise=X["noise"] * 1e-320), y),
}


@every_estimator
@pytest.mark.parametrize("case", DEGENERATE)
@pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
def test_degenerate_input_gives_a_sensible_model_or_a_clear_error(cls, case):
    new, _ = mixed_table(cls, seed=1)
    X, y = DEGENERATE[case](*mixed_table(cls, 60))
    model = quick(cls)
    try:
        model.fit(X, y)
    except InputError:
        assert case not in ("constant columns", "empty columns"), "the other columns are good"
        with pytest.raises(NotFittedError):
            model.predict(new)
        return
    assert np.isfinite(answers(model, new)).all()
    assert "nan" not in repr(model.describe()).split()
    if len(set(y)) == 1 and is_classifier(model):
        assert (model.predict(new) == y[0]).all()
    elif len(set(y)) == 1:
        assert_same(model.predict(new), y[0])


@every_estimator
def test_bad_targets_and_weights_are_refused(cls):
    X, y = mixed_table(cls, 30)
    for blank in (None, np.nan, pd.NA):
        with pytest.raises(InputError, match=r"blanks: 1, the first at index 1"):
            quick(cls).fit(X, [y[0], blank, *y[2:]])
    with pytest.raises(InputError, match="30 rows but 29 targets"):
        quick(cls).fit(X, y[1:])
    for weights in ([-1] + [1] * 29, [np.nan] * 30, [np.inf] * 30, [0] * 30, [1] * 29, ["heavy"] * 30):
        with pytest.raises(InputError, match=r"sample.weight"):
            quick(cls).fit(X, y, sample_weight=weights)


@every_estimator
def test_invalid_parameters_are_refused_by_name(cls):
    X, y = mixed_table(cls, 30)
    for name in cls().get_params(deep=False):
        for value in ("nonsense", float("nan")):
            with pytest.raises(InputError, match=name):
                quick(cls).set_params(**{name: value}).fit(X, y)


@every_estimator
def test_a_missing_column_is_named(cls):
    X, y = mixed_table(cls, 30)
    with pytest.raises(InputError, match="age"):
        quick(cls).fit(X, y).predict(X.drop(columns="age"))


@every_estimator
def test_describe_names_what_matters(cls):
    X, y = mixed_table(cls)
    with pytest.raises(NotFittedError):
        cls().describe()
    description = quick(cls).fit(X.rename(columns={"size": 'R&D <"€">, net\x1b'}), y).describe()
    assert isinstance(description, Description)
    assert description.facts
    assert 'R&D <"€">, net' in repr(description)
    assert "\x1b" not in repr(description)


@every_estimator
def test_fitting_again_leaves_nothing_of_the_first_fit(cls):
    (X, y), (other, other_y) = mixed_table(cls), mixed_table(cls, seed=1, n_classes=2)
    numbers = other[["size", "noise"]].to_numpy()
    model = quick(cls).fit(X, y)
    answers(model, X), model.describe()
    fresh = quick(cls).fit(numbers, other_y)
    assert_array_equal(answers(model.fit(numbers, other_y), numbers), answers(fresh, numbers))
    assert repr(model.describe()) == repr(fresh.describe())
    assert not hasattr(model, "feature_names_in_")
