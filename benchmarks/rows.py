"""Predicting one row through each interface, beside scikit-learn's pipeline given the very same row."""

import timeit
from typing import Any

import pandas as pd
from scipy import sparse
from sklearn import linear_model, naive_bayes, tree
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

import inducer
from benchmarks.everything import INTERFACES, counts, measurements, orders, reviews
from benchmarks.measure import Options, print_header, print_row

_N_ROWS = 2000


def _inputs() -> dict[str, tuple[Any, Any, list[list[Any]]]]:
    """By name: the table, its amounts, and the steps that scikit-learn needs before each learner."""
    numbers, amount = measurements(_N_ROWS)
    wide, wide_amount = measurements(_N_ROWS, 800)
    mixed, mixed_amount = orders(_N_ROWS)
    mixed = mixed.drop(columns=["day", "m3"])  # which would cost the peer two more steps
    words, topic = reviews(_N_ROWS)
    zeros, zeros_amount = counts(_N_ROWS)
    none: list[list[Any]] = [[], [], []]

    def encoders() -> list[list[Any]]:
        kinds = OrdinalEncoder(), OneHotEncoder(), OrdinalEncoder()
        return [[make_column_transformer((kind, slice(4, None)), remainder="passthrough")] for kind in kinds]

    return {
        "array": (INTERFACES["array"](numbers), amount, none),
        "pandas": (numbers, amount, none),
        "polars": (INTERFACES["polars"](numbers), amount, none),
        "array, 800 columns": (INTERFACES["array"](wide), wide_amount, none),
        "pandas, 800 columns": (wide, wide_amount, none),
        "polars, 800 columns": (INTERFACES["polars"](wide), wide_amount, none),
        "pandas with strings": (mixed, mixed_amount, encoders()),
        "polars with strings": (INTERFACES["polars"](mixed), mixed_amount, encoders()),
        "dicts": (mixed.to_dict("records"), mixed_amount, [[DictVectorizer(sparse=False)] for _ in range(3)]),
        "sparse": (sparse.csr_matrix(zeros.to_numpy()), zeros_amount, none),
        "text": (words["review"].tolist(), topic, [[CountVectorizer()], [TfidfVectorizer()], [CountVectorizer()]]),
    }


def _microseconds(models: list[Any], row: Any) -> list[float]:
    turns = [[timeit.timeit(lambda m=model: m.predict(row), number=20) for model in models] for _ in range(15)]
    return (pd.DataFrame(turns).median() / 20 * 1e6).tolist()


def run(options: Options) -> None:
    print_header("One row: our microseconds, and the ratio", ["Input", "Tree", "Logistic", "Naive Bayes"])
    for name, (X, amount, steps) in _inputs().items():
        if not options.among([name]):
            continue
        are_counts, cells = name in ("sparse", "text"), []
        pairs = [
            (inducer.DecisionTreeClassifier(), tree.DecisionTreeClassifier()),
            (inducer.LogisticRegression(), linear_model.LogisticRegression(max_iter=1000)),
            (inducer.MultinomialNB(), naive_bayes.MultinomialNB())
            if are_counts
            else (inducer.NaiveBayesClassifier(), naive_bayes.GaussianNB()),
        ]
        for (ours, peer), before in zip(pairs, steps, strict=True):
            models = [ours, make_pipeline(*before, peer) if before else peer]
            own, peers = _microseconds([model.fit(X, amount > amount.mean()) for model in models], X[:1])
            cells.append(f"{own:.1f}, {peers / own:.0f}x")
        print_row([name, *cells])
