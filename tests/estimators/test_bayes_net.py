from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from inducer.algorithms.cuts import cut_points
from inducer.errors import ModelFileError
from inducer.estimators.bayes_net import BayesNetClassifier
from tests.learners import mixed_table
from tests.reference import bayesnet as reference


@pytest.mark.kernels
@pytest.mark.parametrize("structure", ["naive", "tan", "hill_climb"])
def test_predictions_are_the_networks_posteriors_with_gaps_summed_out(structure):
    frame = reference.random_network(5, 6, zeros=0.3).sample(600, 0).to_pandas().astype(object)
    y = frame.pop("v0")
    X = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.25)
    model = BayesNetClassifier(structure=structure).fit(X, y)
    rows = [row.dropna().to_dict() for _, row in X[:20].iterrows()]
    expected = [list(reference.posterior(model.network_, ["class"], row).values()) for row in rows]
    assert_allclose(model.predict_proba(X[:20].fillna("unseen")), expected)


def test_without_links_it_is_naive_bayes():
    X = pd.DataFrame({"colour": ["red", "red", "blue"]})
    model = BayesNetClassifier(structure="naive").fit(X, ["yes", "yes", "no"])
    yes, no = 2 / 3 * 3 / 4, 1 / 3 * 1 / 3
    assert_allclose(model.predict_proba(pd.DataFrame({"colour": ["red", "green"]}))[:, 1], [yes / (yes + no), 2 / 3])


@pytest.mark.parametrize(("structure", "learns"), [("naive", False), ("tan", True), ("hill_climb", True)])
def test_links_learn_exclusive_or(structure, learns):
    X = np.random.default_rng(0).normal(size=(3000, 4))
    y = (X[:, 1] > 0) ^ (X[:, 3] > 0)
    model = BayesNetClassifier(structure=structure, n_bins=4).fit(X[:2000], y[:2000])
    assert (model.score(X[2000:], y[2000:]) > 0.9) == learns


@pytest.mark.parametrize(
    ("values", "cuts"),
    [([0] * 95 + [1, 2, 3, 4, 5], [0.5]), ([1, 2, 3, 4, 5] + [9] * 95, [7]), ([1, 1, 1, 2, 4], [1.5, 3]), ([3], [])],
)
def test_a_common_value_gets_a_bin_of_its_own(values, cuts):
    (found,) = cut_points(np.array(values, float)[:, None], np.zeros(1, np.int64), np.ones(len(values)), 4)
    assert set(cuts) <= set(found.tolist())
    assert len(found) == min(3, len(set(values)) - 1)


def test_thousands_of_columns_with_gaps_do_not_underflow():
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    X = np.where(rng.random((120, 1200)) < 0.05, np.nan, rng.normal(size=(120, 1200)) + y[:, None] / 2)
    assert BayesNetClassifier().fit(X[:100], y[:100]).score(X[100:], y[100:]) == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: {"arcs": model.arcs + 1000},
        lambda model: {"arcs": np.vstack([model.arcs, model.arcs[:1, ::-1]])},
        lambda model: {"probabilities": model.probabilities[:-1]},
        lambda model: {"probabilities": model.probabilities * np.nan},
        lambda model: {"cut_starts": model.cut_starts + 1},
        lambda model: {"n_levels": model.n_levels * 2},
        lambda model: {"n_classes": 7},
    ],
)
def test_a_damaged_model_is_refused(damage):
    model = BayesNetClassifier().fit(*mixed_table(BayesNetClassifier))
    model.model_ = replace(model.model_, **damage(model.model_))
    with pytest.raises(ModelFileError):
        model._check_state()
