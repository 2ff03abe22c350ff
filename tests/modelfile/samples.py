"""A tiny model of every kind that can be saved, kept in `saved/` with its answers.

Later releases must still load these files. After a deliberate change of format, write them again:

    python -m tests.modelfile.samples
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier

import inducer as ind
from inducer.catalog import SAVED
from inducer.estimators.blend import Finish, LogScale, Member, Mixture
from inducer.selection.job import run_job
from inducer.selection.options import JobOptions
from inducer.table import as_table
from tests.learners import answers, quick

FOLDER = Path(__file__).parent / "saved"
ANSWERS = FOLDER / "answers.json"
_SMALL = {"n_estimators": 3, "max_depth": 3, "hidden_layer_sizes": (4,), "n_jobs": 1}
# These take other ways through a learner's records.
_VARIANTS = {
    "boosting-levels": ind.GradientBoostingRegressor(n_estimators=3, min_samples_leaf=2),
    "linear-words": ind.LogisticRegression(),
    "mlp-words": quick(ind.MLPClassifier, **_SMALL),
    "naive-bayes-words": ind.NaiveBayesClassifier(n_bins=3),
    "knn-words": ind.KNeighborsClassifier(),
    "knn-gower": ind.KNeighborsClassifier(metric="gower"),
    "svm-sparse": ind.SVC(),
    "svm-linear": ind.SVC(kernel="linear"),
    "bagging-of-naive-bayes": ind.BaggingClassifier(ind.NaiveBayesClassifier(), 2, max_features=2, random_state=0),
    "adaboost-of-c45": ind.AdaBoostClassifier(ind.C45Classifier(), n_estimators=2),
}
NAMES = [*(f"{name}-{task}" for name in SAVED for task in SAVED[name].estimators), *_VARIANTS, "job"]


def rows_for(name, first=1000, count=12):
    """By formula, so that no generator's stream matters. Rows from 1000 on have unseen levels."""
    at = np.arange(first, first + count)
    if name.startswith("multinomial") or name.endswith("sparse"):
        counts = np.maximum(np.outer(at, np.arange(1, 31)) % 31 - 27.0, 0)
        return sparse.csr_array(counts) if name.endswith("sparse") else counts
    colours = np.array(["red", "green", None, "blue", "red", "green", "pink" if first else "blue"])
    frame = pd.DataFrame({"size": np.where(at % 11 == 5, np.nan, at * 37 % 101 / 10), "colour": colours[at % 7]})
    if name.endswith("words"):
        return frame.assign(note=[f"we saw item{row % 9} and part{row % 13} on the shelf today" for row in at])
    if name.endswith("levels"):
        return frame.assign(town=pd.Categorical([f"town {row % 70}" for row in at]))
    return frame.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(at * 17 % 29, "D"))


def fitted(name):
    count = 140 if name.endswith("levels") else 45
    X, at = rows_for(name, 0, count), np.arange(count)
    y = at * 37 % 101 / 10 + 3 * (at % 7 % 2) + at % 3 + 1
    labels = np.array(["low", "mid", "high"])[np.digitize(y, [6, 10])]
    if name == "job":
        return run_job(as_table(X.assign(y=labels)), JobOptions("y", learners=["tree"])).model
    learner, _, task = name.rpartition("-")
    if learner == "ensemble":
        model = SAVED[learner].estimators[task](_recipe(task))
    else:
        model = _VARIANTS[name] if name in _VARIANTS else quick(SAVED[learner].estimators[task], **_SMALL)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(X, labels if is_classifier(model) else y)


def _recipe(task):
    scale = LogScale(0.5, 0.0, 3.0, 1.01) if task == "regression" else None
    members = (
        Member(name, (quick(SAVED[name].estimators[task], **_SMALL),), 0.5, scale) for name in ("tree", "linear")
    )
    finish = Finish(np.array([8.0]), 0.9) if scale else Finish(np.full(3, 1 / 3), 0.9, [1.0, 2, 3] * (1 - np.eye(3)))
    return Mixture(tuple(members), finish)


def said_by(model, name):
    """JSON keeps every bit of a float."""
    X = rows_for(name)
    return {
        "labels": model.predict(X).tolist() if is_classifier(model) else None,
        "answers": answers(model, X).tolist(),
    }


def write_samples(folder):
    said = {}
    for name in NAMES:
        ind.save(model := fitted(name), folder / f"{name}.inducer")
        said[name] = said_by(model, name)
    return said


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    lines = (f"{json.dumps(name)}: {json.dumps(said)}" for name, said in write_samples(FOLDER).items())
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
