import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble

from inducer import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ID3Classifier,
    NoGuarantee,
    RandomForestClassifier,
    RandomForestRegressor,
    load,
    occam_bound,
    read_table,
    save,
    tandem_bound,
)
from inducer.algorithms.ensemble.sampling import Bootstrap
from inducer.estimators.c45 import C45Classifier
from inducer.guarantees.occam import threshold_bits, whole_number_bits
from inducer.guarantees.tandem import UNBINNED_VALUES
from tests.binomial import happens_at_most
from tests.guarantees.sources import Grid
from tests.selection.tables import customers

CLEAN, NOISY = Grid(0.0), Grid(0.05)


@pytest.mark.parametrize(("depth", "typical"), [(1, (0, 0.3)), (4, (0.3, 0.9)), (None, (0.5, 1))])
def test_occam_holds_however_much_the_tree_overfits(depth, typical):
    rng, failed, bounds = np.random.default_rng(0), [], []
    for _ in range(60):
        X, y = NOISY.draw(400, rng)
        tree = DecisionTreeClassifier(max_depth=depth).fit(X, y)
        bounds.append(occam_bound(tree, X, y, delta=0.2))
        failed.append(NOISY.error(tree) > bounds[-1].error_at_most)
    assert happens_at_most(failed, 0.2)
    assert typical[0] < np.median([bound.error_at_most for bound in bounds]) < typical[1]


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, ID3Classifier])
@pytest.mark.parametrize("column", [lambda n: np.arange(n) * 0.1, lambda n: pd.Categorical(np.arange(n) // 2)])
def test_memorised_noise_is_vacuous(kind, column):
    X, y = pd.DataFrame({"x": column(400), "z": np.arange(400) % 2}), np.random.default_rng(0).integers(2, size=400)
    bound = occam_bound(kind().fit(X, y), X, y)
    assert (bound.details["errors"], bound.vacuous) == (0, True)
    assert "vacuous" in str(bound)


def test_the_code_of_a_stump_worked_out():
    X = np.column_stack([np.arange(1024.0), np.zeros(1024)])
    y = X[:, 0] > 24
    labels, columns = 3 + 2 * (1 + 10), 3 + (1 + 4)
    cut = 1 + 1 + math.log2(17) + math.log2(1000) + 1 + 3  # 24.5
    bits = labels + columns + 3 + 2 + math.log2(3) + cut + 1
    bound = occam_bound(DecisionTreeClassifier().fit(X, y), X, y)
    assert bound.details == {"errors": 0, "n": 1024, "bits": pytest.approx(bits), "rows_named": 2}
    assert bound.error_at_most == pytest.approx(1 - (0.05 * 2**-bits) ** (1 / 1022))


def test_the_codes_for_numbers_satisfy_krafts_inequality():
    assert 0.99 < sum(2.0 ** -whole_number_bits(n) for n in range(5000)) <= 1
    cuts = {float(f"{digits}e{power}") for digits in range(-999, 1000) for power in range(-12, 12)}
    assert sum(2 ** -threshold_bits(cut) for cut in cuts) <= 0.5 * 3 / 17  # Their flag, and three of the lengths.
    assert threshold_bits(0.1 + 0.2) == threshold_bits(-math.inf) == 65


def test_levels_are_paid_for_by_a_row_or_by_their_letters(tmp_path):
    def details(levels):
        header = f"@relation r\n@attribute c {{{levels}}}\n@attribute x numeric\n@data\n"
        (tmp_path / "t.arff").write_text(header + "".join(f"{'abc'[i % 3]},{i}\n" for i in range(300)))
        X = read_table(tmp_path / "t.arff")
        return occam_bound(DecisionTreeClassifier().fit(X, X["c"] == "a"), X, X["c"] == "a").details

    seen, declared = details("a,b,c"), details("a,b,c,unseen")
    assert seen["rows_named"] == declared["rows_named"] == 2 + 3
    assert declared["bits"] - seen["bits"] > 8 * len("unseen")


def test_rows_that_c45_blends_count_as_wrong():
    X = np.arange(500.0)[:, None]
    y = X[:, 0] > 100
    X[-20:] = np.nan
    X = np.column_stack([X, np.random.default_rng(0).random(500)])
    tree = C45Classifier().fit(X, y)
    assert (tree.score(X, y), occam_bound(tree, X, y).details["errors"]) == (1, 20)


@pytest.mark.parametrize(
    "forest", [RandomForestClassifier(8), ExtraTreesClassifier(8, bootstrap=True, min_samples_leaf=3)]
)
def test_the_tandem_bound_holds(forest):
    rng, failed, bounds = np.random.default_rng(0), [], []
    for seed in range(40):
        X, y = NOISY.draw(1000, rng)
        bounds.append(tandem_bound(forest.set_params(random_state=seed).fit(X, y), X, y, delta=0.2))
        failed.append(NOISY.error(forest) > bounds[-1].error_at_most)
    assert happens_at_most(failed, 0.2)
    assert max(bound.error_at_most for bound in bounds) < 1
    assert {bound.caveat for bound in bounds} == {None}


@pytest.mark.parametrize("kind", [RandomForestClassifier, ensemble.RandomForestClassifier])
def test_the_tandem_loss_matches_a_loop_over_pairs(kind):
    X, y = NOISY.draw(300, np.random.default_rng(0))
    forest = kind(5, min_samples_leaf=4, max_samples=0.5, random_state=0).fit(X, y)
    if kind is RandomForestClassifier:
        bags = [np.flatnonzero(Bootstrap(np.ones(300), 0.5).draw(seed)) for seed in forest.seeds_.tolist()]
    else:
        bags = forest.estimators_samples_
    losses = [1 - tree.predict_proba(X)[np.arange(300), y] for tree in forest.estimators_]
    pairs = [(i, j, np.setdiff1d(range(300), [*bags[i], *bags[j]])) for i, j in itertools.product(range(5), repeat=2)]
    tandem = np.mean([np.mean(losses[i][rows] * losses[j][rows]) for i, j, rows in pairs])
    n = min(len(rows) for *_, rows in pairs)
    bound = tandem_bound(forest, X, y)
    p = bound.error_at_most / 4
    kl = tandem * math.log(tandem / p) + (1 - tandem) * math.log((1 - tandem) / (1 - p))
    assert (bound.details["tandem_loss"], bound.details["least_overlap"]) == (pytest.approx(tandem), n)
    assert kl == pytest.approx(math.log(2 * math.sqrt(n) / 0.05) / n, rel=1e-5)


@pytest.mark.parametrize(("kind", "side"), [(RandomForestClassifier, UNBINNED_VALUES), (ExtraTreesClassifier, 10_000)])
def test_rows_outside_a_bag_do_not_shape_a_tree_whose_bound_is_exact(kind, side):
    rng = np.random.default_rng(0)
    X, y, probe = rng.integers(side, size=(400, 3)), rng.integers(2, size=400), rng.random((2000, 3)) * side
    forest = kind(1, bootstrap=True, random_state=0)
    before = forest.fit(X, y).predict_proba(probe)
    outside = Bootstrap(np.ones(400), None).draw(int(forest.seeds_[0])) == 0
    X[outside], y[outside] = rng.integers(side // 2, size=(outside.sum(), 3)), 0
    assert np.array_equal(forest.fit(X, y).predict_proba(probe), before)
    assert tandem_bound(forest, X, y).caveat is None


def test_an_unseeded_saved_forest_on_a_mixed_table(tmp_path):
    frame = customers(2000)
    X, y = frame[["age", "plan"]].mask(np.eye(2000, 2, dtype=bool)), frame.age > 50
    X, y = X[~X.duplicated()], y[~X.duplicated()]
    save(RandomForestClassifier(10).fit(X, y), tmp_path / "m")
    bound = tandem_bound(load(tmp_path / "m"), X, y)
    assert not bound.vacuous
    assert "approximate, because the trees' candidate cuts" in str(bound)


@pytest.mark.parametrize("kind", [RandomForestClassifier, ensemble.RandomForestClassifier])
def test_the_tandem_bound_is_withheld_for_other_rows_and_weights(kind):
    X, y = CLEAN.draw(200, np.random.default_rng(0))
    forest = kind(5, random_state=0).fit(X, y)
    for rows in (X[::-1], y[::-1]), (X[:150], y[:150]), (X, 1 - y):
        with pytest.raises(NoGuarantee, match="just these rows"):
            tandem_bound(forest, *rows)
    for weights in 1 + y, 1.5 + y:
        with pytest.raises(NoGuarantee, match="weights"):
            tandem_bound(kind(5, random_state=0).fit(X, y, sample_weight=weights), X, y)


@pytest.mark.parametrize(
    ("function", "model", "words"),
    [
        (occam_bound, DecisionTreeRegressor(), "classification trees"),
        (occam_bound, RandomForestClassifier(2), "classification trees"),
        (tandem_bound, RandomForestRegressor(2), "forests that classify"),
        (tandem_bound, ExtraTreesClassifier(2), "bootstrap=True"),
        (tandem_bound, RandomForestClassifier(2, class_weight="balanced"), "weights"),
    ],
)
def test_a_bound_is_withheld_with_its_reason(function, model, words):
    X, y = NOISY.draw(200, np.random.default_rng(0))
    with pytest.raises(NoGuarantee, match=words):
        function(model.fit(X, y), X, y)


def test_copies_do_not_tighten_occams_bound():
    X, y = NOISY.draw(200, np.random.default_rng(0))
    tree = DecisionTreeClassifier(max_depth=1).fit(X, y)
    once, thrice = occam_bound(tree, X, y), occam_bound(tree, np.tile(X, (3, 1)), np.tile(y, 3))
    assert (thrice.error_at_most, once.caveat) == (once.error_at_most, None)
    assert "approximate, because 400 copied rows" in str(thrice)


def test_a_copy_in_the_bag_is_not_out_of_bag():
    """Counted naively, a forest that memorised these random labels would seem almost never to err."""
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.random((1000, 2)), (4, 1)), np.tile(rng.integers(2, size=1000), 4)
    bound = tandem_bound(RandomForestClassifier(10, random_state=0).fit(X, y), X, y)
    assert (bound.vacuous, "3,000 copied rows" in bound.caveat) == (True, True)


def test_a_sparse_matrix_gives_the_bounds_of_its_dense_form():
    X = np.random.default_rng(0).normal(size=(300, 4)).clip(0) + np.arange(300)[:, None] * [0, 0, 0, 1]
    y, csr = X[:, 0] > 0.5, sparse.csr_array(X)
    for bound, model in (occam_bound, DecisionTreeClassifier()), (tandem_bound, RandomForestClassifier(10)):
        expected = bound(model.set_params(random_state=0).fit(X, y), X, y).error_at_most
        assert bound(model.fit(csr, y), csr, y).error_at_most == expected < 1
