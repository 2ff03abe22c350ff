"""Naive Bayes against the textbook, scikit-learn and published figures."""

import re
import tarfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn.naive_bayes as peers
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import inducer
from inducer import BaggingClassifier, InputError, MultinomialNB, NaiveBayesClassifier, read_table
from inducer.errors import ModelFileError
from inducer.table import as_table
from tests.reference.naive_bayes import posterior

KINDS = {"size": "number", "colour": "category", "note": "text", "title": "text"}
FOLDS = KFold(5, shuffle=True, random_state=0)


def random_rows(n_rows, seed):
    rng = np.random.default_rng(seed)

    def words():
        return [f"w{n}" for n in rng.zipf(1.7, rng.integers(1, 6))]

    rows = [[rng.normal(), f"c{rng.zipf(2.0)}", words(), words()] for _ in range(n_rows)]
    return [[None if at and rng.random() < 0.2 else cell for cell in row] for at, row in enumerate(rows)]


def as_frame(rows):
    cells = [[" ".join(cell) if isinstance(cell, list) else cell for cell in row] for row in rows]
    return as_table(pd.DataFrame(cells, columns=list(KINDS))).with_kinds(KINDS)


def counts_and_labels(n_rows=200):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, n_rows)
    return rng.poisson(rng.exponential(0.3, (3, 40))[labels]), labels


@pytest.mark.kernels
@given(st.integers(0, 1000), st.integers(12, 90), st.sampled_from([0.1, 1, 3]))
def test_equals_the_textbook_on_a_mix_of_columns_with_gaps(seed, n_rows, alpha):
    rows, queries, labels = random_rows(n_rows, seed), random_rows(5, seed + 1), [n % 3 for n in range(n_rows)]
    model = NaiveBayesClassifier(alpha=alpha).fit(as_frame(rows), labels)
    expected = [posterior(rows, labels, KINDS.values(), query, alpha) for query in queries]
    assert_allclose(model.predict_proba(as_frame(queries)), expected, atol=1e-9)


@pytest.mark.kernels
def test_batches_give_the_model_of_all_rows_though_they_bring_new_levels_words_and_classes(tmp_path):
    table, labels, new = as_frame(random_rows(120, 0)), np.arange(120) // 40, as_frame(random_rows(30, 1))
    model = NaiveBayesClassifier()
    for start in range(0, 120, 15):
        model.partial_fit(table[start : start + 15], labels[start : start + 15], classes=[0, 1, 2])
        inducer.save(model, tmp_path / "model")
        model = inducer.load(tmp_path / "model")
    assert_allclose(model.predict_proba(new), NaiveBayesClassifier().fit(table, labels).predict_proba(new), atol=1e-10)
    before = model.predict_proba(new)
    with pytest.raises(InputError, match="7, which is not among the classes"):
        model.partial_fit(new, [7] * 30)
    assert_array_equal(model.predict_proba(new), before)


def test_numbers_equal_scikit_learns_gaussians():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 4, 90_000)
    X, weights = rng.normal(labels[:, None], 1 + labels[:, None], (90_000, 30)), rng.uniform(0.1, 1, 90_000)
    ours = NaiveBayesClassifier().fit(X, labels, weights)
    peer = peers.GaussianNB(var_smoothing=0).fit(X, labels, weights)
    assert_allclose(ours.var_, peer.var_)
    assert_allclose(ours.predict_joint_log_proba(X), peer.predict_joint_log_proba(X))
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-10)


@pytest.mark.kernels
@pytest.mark.parametrize("settings", [{}, {"alpha": 0.2, "fit_prior": False}, {"class_prior": [0.7, 0.2, 0.1]}])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_matrix])
def test_counts_equal_scikit_learns(settings, form, tmp_path):
    X, labels = counts_and_labels()
    weights = np.linspace(0.1, 1, len(X))
    peer = peers.MultinomialNB(**settings).fit(X, labels, weights)
    inducer.save(MultinomialNB(**settings).fit(form(X), labels, weights), tmp_path / "model")
    ours = inducer.load(tmp_path / "model")
    assert_allclose(ours.feature_log_prob_, peer.feature_log_prob_)
    for given_ in (X, sparse.coo_array(X)):
        assert_allclose(ours.predict_log_proba(given_), peer.predict_log_proba(X), atol=1e-10)


def test_a_sparse_matrix_holds_counts_and_nothing_else_passes_for_them():
    X, labels = counts_and_labels()
    expected = MultinomialNB().fit(X, labels).predict_proba(X)
    assert_allclose(NaiveBayesClassifier().fit(sparse.csr_array(X), labels).predict_proba(X), expected)
    with pytest.raises(InputError, match="Negative values"):
        MultinomialNB().fit(X, labels).predict(-X)
    with pytest.raises(InputError, match="'colour' holds categories"):
        MultinomialNB().fit(pd.DataFrame({"colour": ["red", "blue"]}), [0, 1])


@parametrize_with_checks([MultinomialNB()])
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_play_tennis(shared_data):
    table = read_table(shared_data / "arff/weather.nominal.arff")
    X, y, day = table.drop("play"), table["play"], [["sunny", "cool", "high", "TRUE"]]
    assert NaiveBayesClassifier(alpha=0).fit(X, y).predict_proba(day)[0, 0] == pytest.approx(0.795, abs=5e-4)
    assert NaiveBayesClassifier(m=6).fit(X, y).evidence(day, "no")["outlook"] == pytest.approx(
        np.log((3 + 6 / 3) / (5 + 6) / ((2 + 6 / 3) / (9 + 6)))
    )


def test_an_unseen_level_is_skipped_and_priors_may_be_given():
    X, y = [["red"], ["red"], ["blue"]], ["yes", "yes", "no"]
    assert_allclose(NaiveBayesClassifier().fit(X, y).predict_proba([["green"]]), [[1 / 3, 2 / 3]])
    model = NaiveBayesClassifier(priors={"yes": 0.1, "no": 0.9})
    assert_allclose(model.fit(X, y).predict_proba([["green"]]), [[0.9, 0.1]])
    with pytest.raises(InputError, match="adding up to 1"):
        NaiveBayesClassifier(priors=[0.5, 0.6]).fit(X, y)


def test_unsmoothed_counts_that_rule_out_every_class_still_answer():
    model = NaiveBayesClassifier(alpha=0).fit([["a", "c"], ["b", "d"]], [0, 1])
    assert_allclose(model.predict_proba([["a", "d"], ["a", "c"]]), [[0.5, 0.5], [1, 0]])


def test_a_constant_column_gives_the_prior_and_a_huge_irrelevant_one_changes_nothing():
    y = [0, 0, 1, 1, 1, 1]
    assert_allclose(NaiveBayesClassifier().fit([[0.1]] * 6, y).predict_proba([[0.1], [9]]), [[1 / 3, 2 / 3]] * 2)
    X = np.c_[[0, 0.2, 0.3, 0.4, 0.5, 0.6], np.tile([-1e9, 1e9], 3)]
    expected = NaiveBayesClassifier().fit(X[:, :1], y).predict_proba(X[:, :1])
    assert_allclose(NaiveBayesClassifier().fit(X, y).predict_proba(X), expected, atol=1e-12)


@pytest.mark.parametrize("n_bins", [None, 4])
def test_the_evidence_adds_up_to_the_log_odds(n_bins):
    table = as_frame(random_rows(60, 0))
    model = NaiveBayesClassifier(n_bins=n_bins).fit(table, np.arange(60) % 3)
    for row in range(8):
        evidence, logs = model.evidence(table[row]), np.sort(model.predict_log_proba(table[row])[0])
        assert sum(evidence.values()) == pytest.approx(logs[-1] - logs[-2])
    assert {f"note: {word}" for word in table["note"][0].split()} <= model.evidence(table[0]).keys()


def test_bagged_members_read_text_as_a_dense_matrix():
    table, labels = as_frame(random_rows(60, 0)), np.arange(60) % 2
    bag = BaggingClassifier(NaiveBayesClassifier(), n_estimators=1, bootstrap=False).fit(table, labels)
    assert_allclose(bag.predict_proba(table), NaiveBayesClassifier().fit(table, labels).predict_proba(table))


def test_a_file_whose_slots_do_not_match_its_columns_is_refused(tmp_path):
    model = NaiveBayesClassifier().fit(as_frame(random_rows(60, 0)), np.arange(60) % 2)
    model.model_ = replace(model.model_, roles=model.model_.roles[::-1].copy())
    inducer.save(model, tmp_path / "model")
    with pytest.raises(ModelFileError, match=r"damaged|not consistent"):
        inducer.load(tmp_path / "model")


@pytest.mark.parametrize(("name", "target"), [("SMSSpamCollection", "1"), ("spam.csv", "v1")])
def test_sms_spam(shared_data, name, target):
    table = read_table(shared_data / "text" / name)
    assert cross_val_score(NaiveBayesClassifier(), table.drop(target), table[target], cv=FOLDS).mean() >= 0.98


def test_newsgroups_without_their_headers_match_scikit_learn(shared_data):
    with tarfile.open(shared_data / "text/mini_newsgroups.tar.gz") as archive:
        posts = {each.name: archive.extractfile(each).read().decode("latin-1") for each in archive if each.isfile()}
    bodies = [re.split(r"\r?\n\r?\n", post, maxsplit=1)[-1] for post in posts.values()]
    groups = [name.split("/")[-2] for name in posts]
    for alpha in (1, 0.05):  # The peer is told that one letter makes a word too.
        peer = make_pipeline(CountVectorizer(token_pattern=r"\w+"), peers.MultinomialNB(alpha=alpha))
        scores = [cross_val_score(each, bodies, groups, cv=FOLDS) for each in (NaiveBayesClassifier(alpha=alpha), peer)]
        assert scores[0].mean() == pytest.approx(scores[1].mean(), abs=0.002)


def test_adult_reaches_the_published_error(shared_data):
    train, test = (
        read_table(shared_data / f"tables/adult.{part}.gz").to_pandas().dropna() for part in ("data", "test")
    )
    model = NaiveBayesClassifier(n_bins=100).fit(train.drop(columns="15"), train["15"])
    error = np.mean(model.predict(test) != test["15"].str.rstrip("."))
    assert error == pytest.approx(0.1612, abs=0.01)
