import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection, svm
from sklearn.datasets import make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import inducer
from inducer import SVC, AdaBoostClassifier, DecisionTreeClassifier, InputError, plot
from inducer.report.style import new_figure, to_svg

X, y = make_moons(80, noise=0.25, random_state=0)


@pytest.fixture
def ax():
    return new_figure()[1]


def lines(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def test_a_validation_curve_shows_the_folds_means_as_errors(ax):
    options = {"param_name": "max_depth", "param_range": [1, 2, 4], "cv": model_selection.StratifiedKFold(3)}
    model, scoring = DecisionTreeClassifier(), "neg_brier_score"
    assert plot.validation_curve(model, X, y, scoring=scoring, ax=ax, **options) is ax
    train, test = model_selection.validation_curve(model, X, y, scoring=scoring, **options)
    assert_allclose(lines(ax)["training"][:, 1], -train.mean(axis=1))
    assert_allclose(lines(ax)["validation"][:, 1], -test.mean(axis=1))
    assert f"best: {options['param_range'][test.mean(axis=1).argmax()]}" in lines(ax)
    assert ax.get_ylabel() == "brier score"


def test_the_parameter_and_its_range_may_be_left_out(ax):
    assert plot.validation_curve(inducer.KNeighborsClassifier(), X, y, ax=ax).get_xlabel().startswith("n_neighbors")
    with pytest.raises(InputError, match="param_range"):
        plot.validation_curve(SVC(), X, y, "tol", ax=ax)


def test_learning_and_timing_curves_suit_sorted_labels_and_foreign_estimators(ax):
    order = np.argsort(y)
    plot.learning_curve(svm.SVC(), X[order], y[order], train_sizes=[10, 40], cv=2, ax=ax)
    assert lines(ax)["validation"][:, 0].tolist() == [10, 40]
    assert (lines(ax)["validation"][:, 1] > 0.6).all()
    assert {"fit", "predict 40 rows"} <= lines(plot.timing_curve(SVC(), X, y, cv=2, ax=new_figure()[1])).keys()


def test_loss_curves(ax):
    model = inducer.MLPClassifier(4, max_iter=5, tol=1e9, n_iter_no_change=3, random_state=0).fit(X, y)
    assert_allclose(lines(plot.loss_curve(model, ax=ax))["training"][:, 1], model.loss_curve_)
    boosted = plot.loss_curve(inducer.GradientBoostingClassifier(min_samples_leaf=2), X, y, cv=2, ax=new_figure()[1])
    assert (np.diff(lines(boosted)["training"][:20, 1]) < 0).all()
    with pytest.raises(InputError, match="iterations"):
        plot.loss_curve(inducer.KNeighborsClassifier(), X, y, ax=ax)


@pytest.mark.parametrize("model", [SVC(), make_pipeline(StandardScaler(), svm.SVC())])
def test_a_boundary_rings_the_support_vectors_and_its_margins_are_at_one(model, ax):
    frame = pd.DataFrame(X, columns=["$a^$", "<b>x</b>"])
    model.fit(frame, labels := np.array(["$b^$", "_c"])[y])
    plot.decision_boundary(model, frame, labels, resolution=60, ax=ax)
    support = (model if isinstance(model, SVC) else model[-1]).support_
    assert_array_equal(ax.collections[-1].get_offsets(), X[np.sort(support)])
    for level, path in zip([-1, 0, 1], ax.collections[-2].get_paths(), strict=True):
        assert_allclose(model.decision_function(pd.DataFrame(path.vertices, columns=frame.columns)), level, atol=0.02)
    svg = to_svg(ax.figure).decode()
    assert all(f">{text}<" in svg for text in ("$a^$", "&lt;b&gt;x&lt;/b&gt;", "$b^$", "_c"))


def test_a_boundary_holds_other_columns_at_their_usual_values(ax):
    days = pd.date_range("2024-01-01", periods=80)
    frame = pd.DataFrame(
        {"kind": ["rare"] * 30 + ["usual"] * 50, "day": days[np.arange(80) % 2], "a": X[:, 0], "b": X[:, 1]}
    )
    model = DecisionTreeClassifier().fit(frame, (frame.a > 0.5) & (frame.kind == "usual"))
    regions = plot.decision_boundary(model, frame[frame.columns[::-1]], columns=["a", "b"], ax=ax).images[0].get_array()
    assert (regions[:, 0].max(), regions[:, -1].min()) == (0, 1)
    with pytest.raises(InputError, match="numeric"):
        plot.decision_boundary(model, frame, columns=["a", "kind"], ax=ax)


def test_a_regressor_is_drawn_as_a_surface(ax):
    plot.decision_boundary(inducer.LinearRegression().fit(X, X[:, 0]), X, X[:, 0], resolution=5, ax=ax)
    assert_allclose(ax.collections[0].get_array()[0], np.linspace(*ax.get_xlim(), 5), atol=1e-9)


@pytest.mark.parametrize("model", [AdaBoostClassifier(), inducer.GradientBoostingClassifier()])
def test_the_margins_below_zero_are_the_mistakes(model, ax):
    plot.margin_distribution(model.set_params(n_estimators=9).fit(X, y), X, y, rounds=[1, 9], ax=ax)
    margins, shares = lines(ax)["9 rounds"].T
    assert shares[margins < 0].max() == pytest.approx(1 - model.score(X, y))
    with pytest.raises(InputError, match="1 to 9"):
        plot.margin_distribution(model, X, y, rounds=[10], ax=ax)
