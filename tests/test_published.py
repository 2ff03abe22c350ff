"""Published figures that no one learner's tests hold."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from inducer import GradientBoostingClassifier, MultinomialNB


def test_boosting_beats_the_best_error_listed_for_adult(shared_data):
    train, test = (
        pd.read_csv(shared_data / "tables" / name, header=None, skiprows=skip, na_values=" ?").dropna()
        for name, skip in (("adult.data.gz", 0), ("adult.test.gz", 1))
    )
    model = GradientBoostingClassifier(random_state=0).fit(train.iloc[:, :14], train[14].str.contains(">"))
    assert 1 - model.score(test.iloc[:, :14], test[14].str.contains(">")) <= 0.1405


def test_a_words_probability_is_its_count_plus_one_over_the_words_plus_the_vocabulary():
    model = MultinomialNB().fit(["win win cash", "hello"], ["spam", "work"])  # cash, hello, win
    assert_allclose(np.exp(model.feature_log_prob_), [[2 / 6, 1 / 6, 3 / 6], [1 / 4, 2 / 4, 1 / 4]])
