"""Every estimator of the catalog, and the tables that the tests common to all of them use."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier

from inducer.catalog import CATALOG

ENTRIES = [(name, task, cls) for name, learner in CATALOG.items() for task, cls in learner.estimators.items()]
CLASSES = [cls for _, _, cls in ENTRIES]
# Those that draw rows, columns or cuts by default, so that only their distribution is fixed by the data.
RANDOMISED = {
    cls
    for name, task, cls in ENTRIES
    if name in ("forest", "extra-trees", "bagging", "mlp", "perceptron") or (name, task) == ("adaboost", "regression")
}

every_estimator = pytest.mark.parametrize("cls", CLASSES)
every_classifier = pytest.mark.parametrize("cls", [cls for _, task, cls in ENTRIES if task == "classification"])
every_regressor = pytest.mark.parametrize("cls", [cls for _, task, cls in ENTRIES if task == "regression"])


def quick(cls, **settings):
    """A seeded estimator with few members. Settings that it does not have are left out."""
    model = cls()
    known = model.get_params(deep=False)
    wanted = {"random_state": 0, "n_estimators": 20} | settings
    if cls in CATALOG["svm"].estimators.values():  # two routes to one optimum agree only as closely as each is solved
        wanted = {"tol": 1e-10} | wanted
    return model.set_params(**{name: value for name, value in wanted.items() if name in known})


def mixed_table(cls, n_rows=240, seed=0, n_classes=3):
    """Numbers and categories, both with gaps, and a target for this kind of estimator."""
    rng = np.random.default_rng(seed)
    size, age, colour = rng.normal(size=n_rows), rng.uniform(20, 70, n_rows), rng.integers(0, 4, n_rows)
    signal = 2 * size + (age - 45) / 20 + np.array([-2, 1, 0, 2])[colour] + rng.normal(0, 0.3, n_rows)
    frame = pd.DataFrame(
        {
            "size": size,
            "colour": np.where(rng.random(n_rows) < 0.08, None, np.array(["red", "green", "blue", "grey"])[colour]),
            "age": np.where(rng.random(n_rows) < 0.1, np.nan, age),
            "shape": rng.choice(["round", "square", "flat"], n_rows),
            "noise": rng.normal(size=n_rows),
        }
    )
    if not is_classifier(cls()):
        return frame, signal
    return frame, np.array(["low", "mid", "high"])[np.digitize(signal, [-1, 1.5][: n_classes - 1])]


def answers(model, X):
    """Probabilities where there are any, since they hide no difference."""
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)
