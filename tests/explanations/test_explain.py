import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import inducer
from inducer.estimators.blend import BlendClassifier, BlendRegressor, Finish, LogScale, Member, Mixture
from inducer.explanations import explain
from tests.learners import every_estimator, mixed_table, quick
from tests.reference.shapley import shapley_values

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
NUMBERS, CLASSES = mixed_table(inducer.LinearRegression, 120), mixed_table(inducer.LogisticRegression, 120)


def answer_on_scale(model, row, scale):
    """What the explanation says that it adds up to, from the model's public methods."""
    if not is_classifier(model):
        return {"the prediction": float, "the logarithm of the prediction": np.log}[scale](model.predict(row)[0])
    chances = dict(zip(map(str, model.classes_), model.predict_proba(row)[0], strict=True))
    if scale.startswith("the probability of "):
        return chances[scale.split()[-1]]
    one, other = scale.removeprefix("the log odds of ").split(" against ")
    return np.log(chances[one] / chances[other])


def assert_adds_up(model, row, **options):
    found = explain(model, row, **{"samples": 4} | options)
    assert found.prediction == pytest.approx(model.predict(row)[0])
    assert found.total == pytest.approx(answer_on_scale(model, row, found.scale), abs=1e-5)  # an MLP is float32
    json.dumps(found.as_json(), allow_nan=False)
    assert repr(found).startswith("Predicted ")
    return found


def with_notes(X, y):
    random, high = np.random.default_rng(0), (y == "high") if y.dtype.kind == "U" else y > 1
    filler = ["the", "parcel", "came", "today", "null", "and", "was", "left", "outside", "again", "by", "someone"]
    notes = [" ".join([*random.choice(filler, 7), "Great, great!" if one else "poor"]) for one in high]
    days = pd.Timestamp("2021-03-01") + pd.to_timedelta(random.integers(400, size=len(X)), "D")
    return X.assign(note=notes, day=days)


@every_estimator
def test_contributions_add_up_for_every_learner(cls):
    X, y = CLASSES if is_classifier(cls()) else NUMBERS
    X = X if cls is inducer.PolynomialRegression else with_notes(X, y)
    model = quick(cls, n_estimators=5, max_iter=30).fit(X, y)
    for row in (X[:1], X[1:2].assign(colour="pink", age=np.nan, shape=None, note="Unheard of")):
        found = assert_adds_up(model, row)
        assert {one.column for one in found.contributions} | {"note"} == {*X.columns, "note"}
        assert (found.method == "sampled") == all(one.error is not None for one in found.contributions)
    assert "<h4" in model._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (inducer.LogisticRegression(), "terms"),
        (inducer.Perceptron(average=True, random_state=0), "terms"),
        (inducer.GradientBoostingClassifier(n_estimators=5), "TreeSHAP"),
        (inducer.AdaBoostClassifier(n_estimators=5), "TreeSHAP"),
        (inducer.AdaBoostClassifier(inducer.C45Classifier(min_samples_leaf=15), n_estimators=3), "sampled"),
        (inducer.BaggingClassifier(inducer.C45Classifier(), 3, max_features=3, random_state=0), "TreeSHAP"),
        (inducer.BaggingClassifier(inducer.ID3Classifier(), 3, voting="hard", random_state=0), "TreeSHAP"),
        (inducer.BaggingClassifier(inducer.LogisticRegression(), 3, max_features=3, random_state=0), "sampled"),
    ],
)
def test_either_of_two_classes_can_be_explained(model, method):
    X, y = CLASSES
    model.fit(X, y == "high")
    for label in (False, True):
        found = assert_adds_up(model, X[:1].assign(size=np.nan, colour="pink"), label=label)
        assert (found.method, f"of {label}" in found.scale) == (method, True)


def test_linear_terms_count_from_the_means():
    X, y = NUMBERS
    model = inducer.LinearRegression().fit(X, y)
    found, slope = explain(model, X[:1]), model.coef_[model.coef_names_.index("size")]
    assert found.amounts["size"] == pytest.approx(slope * (X["size"][0] - X["size"].mean()))
    assert found.baseline == pytest.approx(y.mean())
    both = inducer.LinearRegression().fit(X, np.column_stack([y, -y]))
    assert explain(both, X[:1], label=1).total == pytest.approx(-found.total)


def test_other_scales():
    X, y = CLASSES
    machine = inducer.SVC(kernel="linear", decision_function_shape="ovo").fit(X, y)
    found = explain(machine, X[:1], label="mid", against="high")
    assert found.total == pytest.approx(-machine.decision_function(X[:1])[0, 1])
    tree = inducer.DecisionTreeClassifier(max_depth=1).fit(X, y)
    assert explain(tree, X[:1], label="mid", against="high").total == pytest.approx(
        tree.predict_proba(X[:1])[0] @ [-1, 0, 1]
    )
    counts = inducer.GradientBoostingRegressor(loss="poisson", n_estimators=3).fit(X, np.exp(NUMBERS[1]))
    assert assert_adds_up(counts, X[:1]).scale == "the logarithm of the prediction"


@pytest.mark.parametrize("cls", [inducer.MultinomialNB, inducer.LogisticRegression, inducer.KNeighborsClassifier])
def test_words_and_sparse_columns_are_named(cls):
    X, y = CLASSES
    notes = with_notes(X, y)["note"].tolist()
    model = cls().fit(notes, y == "high")
    found = explain(model, "The parcel was GREAT, great and unheard")
    assert found.prediction is True
    assert (found.contributions[0].word, found.contributions[0].value) == ("great", 2)
    assert {one.word for one in found.contributions} == {"the", "parcel", "was", "great", "and"}
    counts = sparse.csr_array(np.random.default_rng(0).poisson(0.2, (len(y), 30)))
    found = assert_adds_up(cls().fit(counts, y), counts[:1])
    assert set(found.amounts) == {f"x{at}" for at in counts[:1].indices}


def test_naive_bayes_agrees_with_its_evidence():
    X, y = CLASSES
    model = inducer.NaiveBayesClassifier().fit(X, y)
    found = explain(model, X[:1])
    assert {"(prior)": found.baseline} | found.amounts == pytest.approx(model.evidence(X[:1]))


def test_sampled_values_are_within_their_errors_of_the_definition():
    X, y = NUMBERS
    model, pool = inducer.SVR().fit(X, y), X[1:41]

    def worth(known):
        return model.predict(pool.assign(**{name: X[name][0] for name in X.columns[list(known)]})).mean()

    baseline, values = shapley_values(worth, X.shape[1])
    found = explain(model, X[:1], background=pool, samples=2000)
    assert (found.baseline, found.reference) == (pytest.approx(baseline), "the mean answer for 40 given rows")
    for one in found.contributions:
        assert abs(one.amount - values[X.columns.get_loc(one.column)]) < 3 * one.error < 0.2
    assert explain(model, X[:1], background=pool, samples=2000) == found


def test_standard_errors_match_the_spread_over_seeds():
    X, y = NUMBERS
    model = inducer.SVR().fit(X, y)
    runs = [explain(model, X[:1], samples=30, random_state=seed) for seed in range(40)]
    sizes = [one for run in runs for one in run.contributions if one.column == "size"]
    assert np.std([one.amount for one in sizes]) == pytest.approx(np.mean([one.error for one in sizes]), rel=0.3)
    assert "means and spreads" in runs[0].reference
    assert np.mean([run.baseline for run in runs]) == pytest.approx(model.predict(X).mean(), abs=0.3)


def test_ensembles_are_sampled_unless_they_only_choose():
    X, y = CLASSES
    X, prior, linear = with_notes(X, y), np.full(3, 1 / 3), Member("linear", (inducer.LogisticRegression(),), 0.5)
    tree = Member("tree", (inducer.DecisionTreeClassifier(max_depth=3),), 0.5)
    mixed = BlendClassifier(Mixture((tree, linear), Finish(prior, 1.2))).fit(X, y)
    assert assert_adds_up(mixed, X[:1]).method == "sampled"
    costs = np.array([[0, 1, 1], [1, 0, 1], [99, 99, 0.0]])
    wary = BlendClassifier(Mixture((tree._replace(weight=1),), Finish(prior, 1, costs))).fit(X, y)
    found = assert_adds_up(wary, X[:1])
    assert (found.method, len(found.path) > 1) == ("TreeSHAP", True)
    sizes = np.exp(NUMBERS[1])
    logged = Member("linear", (inducer.LinearRegression(),), 1.0, LogScale.of(sizes))
    assert_adds_up(BlendRegressor(Mixture((logged,), Finish(np.ones(1)))).fit(X, sizes), X[:1])


def test_an_auto_estimator_draws_its_background_from_its_profiles():
    X, y = NUMBERS
    model = inducer.AutoRegressor(learners=["svm"], random_state=0).fit(X, y)
    found = assert_adds_up(model, X[:1], samples=2000)
    assert found.reference.endswith("from the training profiles")
    assert found.baseline == pytest.approx(y.mean(), abs=0.4)


def test_the_path_says_where_a_row_leaves_the_usual_way():
    X = pd.DataFrame({"sky": ["sun", "sun", "rain", "rain"] * 3, "heat": [1, 9, 1, 9] * 3})
    y = ["in", "out", "in", "in"] * 3
    cart, id3 = inducer.DecisionTreeClassifier().fit(X, y), inducer.ID3Classifier().fit(X[["sky"]], y)
    path = explain(cart, {"sky": "sun", "heat": 7}).path
    assert (path[0], path[-1].split(": ")[1]) == ("all rows: in (12 rows, 75%)", "out (3 rows, 100%)")
    assert {line.split(":")[0] for line in path[1:]} == {"sky = sun", "heat > 5"}
    assert "heat is missing, and goes with heat " in repr(explain(cart, {"sky": "sun", "heat": None}))
    assert "sky has a level that is new here" in explain(id3, {"sky": "fog"}).path[-1]
    assert "blends every branch" in explain(inducer.C45Classifier().fit(X, y), [None, None]).path[-1]


def test_neighbours_are_those_of_kneighbors():
    X, y = CLASSES
    model = inducer.KNeighborsClassifier(3).fit(X, y, np.arange(len(y)) > 5)
    grid, (distances, positions) = explain(model, X[:1]).neighbours, model.kneighbors(X[:1])
    assert [row[:3] for row in grid.rows] == [[at, d, y[at]] for at, d in zip(positions[0], distances[0], strict=True)]
    assert float(grid.rows[0][grid.header.index("size")]) == pytest.approx(X["size"][positions[0, 0]], rel=1e-5)


def test_a_row_may_come_in_any_form():
    X, y = NUMBERS
    model = inducer.DecisionTreeRegressor(max_depth=4).fit(X, y)
    first = X.iloc[0]
    for row in (first, first.to_dict(), first[::-1], first.tolist(), first.to_numpy(), [first.tolist()]):
        assert explain(model, row) == explain(model, X[:1])


def test_mistakes_are_refused():
    X, y = CLASSES
    model = inducer.DecisionTreeClassifier(max_depth=2).fit(X, y)
    foreign = inducer.BaggingRegressor(DummyRegressor(), 2).fit(*NUMBERS)
    for message, call in {
        "one row": lambda: explain(model, X),
        "no column 'age'": lambda: explain(model, X[:1].drop(columns="age")),
        "no class or target 'huge'": lambda: explain(model, X[:1], label="huge"),
        "against itself": lambda: explain(model, X[:1], label="low", against="low"),
        "samples must be": lambda: explain(model, X[:1], samples=1),
        "not a DummyRegressor": lambda: explain(DummyRegressor(), X[:1]),
        "predicts a number": lambda: explain(foreign, X[:1], label="low"),
        "background=": lambda: explain(foreign, X[:1]),
    }.items():
        with pytest.raises(inducer.InputError, match=message):
            call()
    assert not any(assert_adds_up(foreign, X[:1], background=X).amounts.values())
    with pytest.raises(NotFittedError):
        explain(inducer.SVC(), X[:1])


@pytest.mark.parametrize("cls", [inducer.LogisticRegression, inducer.GradientBoostingClassifier, inducer.SVC])
def test_a_single_class_needs_no_reason(cls):
    X = CLASSES[0]
    found = explain(cls().fit(X, ["only"] * len(X)), X[:1])
    assert (found.prediction, any(found.amounts.values())) == ("only", False)
    assert "<svg" in found._repr_html_()


def test_members_that_read_the_table_themselves_get_it_in_the_users_terms():
    X, y = NUMBERS
    member = make_pipeline(make_column_transformer((OneHotEncoder(), ["shape"]), ("passthrough", ["size"])), Ridge())
    found = assert_adds_up(inducer.BaggingRegressor(member, 2, random_state=0).fit(X, y), X[:1], background=X)
    assert {name for name, amount in found.amounts.items() if abs(amount) > 1e-12} <= {"shape", "size"}


def test_a_class_that_the_prior_rules_out_still_gives_valid_json():
    X, y = CLASSES
    found = explain(inducer.NaiveBayesClassifier(priors=[0, 1]).fit(X, y == "high"), X[:1])
    assert (found.baseline, found.as_json()["baseline"]) == (np.inf, None)
    assert "nan" not in found.to_svg()
