from itertools import islice

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import mutual_info_score

from inducer import InputError
from inducer.algorithms.bayesnet.counts import Cases
from inducer.algorithms.bayesnet.parameters import em_steps
from inducer.algorithms.bayesnet.structure import Score, information
from inducer.bayesnet import BayesianNetwork, Node, learn_network, learn_tables
from inducer.bayesnet.cases import encode_cases
from tests.bayesnet.test_exact import numbers, star
from tests.reference import bayesnet as reference

COPY, EITHER = [[0.85, 0.15], [0.2, 0.8]], [[0.9, 0.1], [0.3, 0.7], [0.35, 0.65], [0.05, 0.95]]


def network(**parents):
    tables = [[0.45, 0.55], COPY, EITHER]
    return BayesianNetwork(Node(name, ["no", "yes"], tables[len(own)], list(own)) for name, own in parents.items())


def links(net):
    return set(map(frozenset, net.arcs))


def with_gaps(net, n, share):
    frame = net.sample(n, 0).to_pandas()
    return frame.mask(np.random.default_rng(0).random(frame.shape) < share)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [[2 / 3, 1 / 3], [0.5, 0.5]]),
        ({"alpha": 1}, [[3 / 5, 2 / 5], [0.5, 0.5]]),
        ({"alpha": 2, "prior": "bdeu"}, [[2.5 / 4, 1.5 / 4], [0.5, 0.5]]),
        ({"sample_weight": [1, 0, 3]}, [[0.25, 0.75], [0.5, 0.5]]),
    ],
)
def test_tables_are_counts_plus_the_prior(options, expected):
    learned = learn_tables(network(a="", b="a"), {"a": ["no"] * 3, "b": ["no", "no", "yes"]}, **options)
    assert_allclose(learned.tables["b"], expected)


@pytest.mark.kernels
def test_a_step_of_em_takes_expected_counts_and_no_step_loses():
    net = reference.random_network(3, 5, zeros=0)
    frame = with_gaps(net, 40, 0.3)
    rows = [row.dropna().to_dict() for _, row in frame.iterrows()]
    data = Cases(encode_cases(net.naming, frame)[0], net._net.sizes)
    steps = list(islice(em_steps(net._net, data, [0 * table for table in net.tables.values()], 1e9, 2), 15))
    assert steps[0][0] == pytest.approx(sum(np.log(reference.probability(net, row)) for row in rows))
    assert (np.diff([objective for objective, _ in steps]) > -1e-9).all()
    for name, table in zip(net.variables, steps[0][1].tables, strict=True):
        family = [*net.parents[name], name]
        counts = np.sum([list(reference.posterior(net, family, row).values()) for row in rows], axis=0)
        counts = counts.reshape(table.shape)
        assert_allclose(table * counts.sum(axis=-1, keepdims=True), counts, atol=1e-10)


def test_em_is_right_where_dropping_rows_is_biased():
    net = network(a="", b="a")
    frame = net.sample(20_000, 0).to_pandas()
    frame.loc[(frame["b"] == "yes") & (np.arange(len(frame)) % 4 > 0), "a"] = None
    assert (frame["a"].dropna() == "no").mean() > 0.55
    assert_allclose(numbers(learn_tables(net, frame).marginals()), numbers(net.marginals()), atol=0.015)


def test_em_finds_a_hidden_variable_from_uniform_tables():
    truth = star(5)
    blank = BayesianNetwork(Node(name, truth.states[name], None, own) for name, own in truth.parents.items())
    learned = learn_tables(blank, truth.sample(5000, 0).drop("root"))
    assert_allclose(np.sort(learned.tables["c0"][:, 0]), [0.1, 0.9], atol=0.03)


@pytest.mark.kernels
@pytest.mark.parametrize("sample_size", [None, 3.0])
def test_scores_are_the_textbook_ones(sample_size):
    sizes = [2, 3, 4, 2]
    codes = np.random.default_rng(0).integers(0, sizes, (60, 4)).T.astype(np.int32, order="C")
    score = Score(Cases(codes, sizes), sample_size)
    expected = [reference.family_score(codes.T, sizes, 1, own, sample_size) for own in ([0], [0, 2], [0, 3])]
    assert_allclose([score.of(1, [0]), *score.with_each(1, [0], np.array([2, 3]))], expected)
    assert_allclose(information(score.cases, 0, [1, 2]), [mutual_info_score(codes[0], codes[at]) for at in (1, 2)])


@pytest.mark.parametrize("share", [0, 0.15])
def test_a_tree_is_recovered(share):
    truth = network(a="", b="a", c="a", d="c", e="c", f="e")
    assert set(learn_network(with_gaps(truth, 3000, share), "chow_liu", target="a").arcs) == set(truth.arcs)


def test_tree_augmented_naive_bayes_is_recovered():
    truth = network(y="", a="y", b="ya", c="yb", d="yb")
    assert links(learn_network(truth.sample(5000, 0), "tan", target="y")) == links(truth)
    assert learn_network(truth.sample(50, 0), "naive", target="y").arcs == [("y", name) for name in "abcd"]


@pytest.mark.parametrize(("score", "share"), [("bic", 0), ("bdeu", 0), ("bic", 0.1)])
def test_hill_climbing_finds_the_colliders_and_what_they_compel(score, share):
    truth = network(e="d", c="ab", a="", d="c", b="", g="ef", f="", alone="")
    assert set(learn_network(with_gaps(truth, 6000, share), score=score).arcs) == set(truth.arcs)


def test_hill_climbing_recovers_most_of_alarm(public):
    truth = public("alarm.bif")
    learned = learn_network(truth.sample(10_000, 0))
    assert len(links(truth) - links(learned)) <= 5
    new = truth.sample(2000, 1)
    assert (truth.log_probability_batch(new) - learned.log_probability_batch(new)).mean() < 0.15


def test_numbers_are_cut_and_useless_columns_named():
    x = np.arange(100.0)
    frame = pd.DataFrame({"x": x, "high": x >= 50, "stars": x % 3, "blank": np.nan})
    with pytest.warns(UserWarning, match="left out.*'blank'"):
        net = learn_network(frame, {"high": "x"}, n_bins=4, alpha=0)
    assert net.states["x"] == ("<=24.5", "24.5..49.5", "49.5..74.5", ">74.5")
    assert net.states["stars"] == ("0", "1", "2")
    assert_allclose(net.tables["high"][:, 1], [0, 0, 1, 1])


@pytest.mark.parametrize(
    "options",
    [
        {"structure": "tan"},
        {"structure": "best"},
        {"score": "aic"},
        {"alpha": -1},
        {"n_bins": 1},
        {"sample_weight": [0]},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        learn_network({"a": ["x"], "b": ["y"]}, **options)
