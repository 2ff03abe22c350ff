"""Naive Bayes beside scikit-learn's, on numbers, sparse counts and raw text."""

import numpy as np
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import inducer
from benchmarks.cases import Case
from benchmarks.measure import Entrant, Options, race


def numbers(case: Case) -> list[Entrant]:
    return [
        Entrant("inducer", inducer.NaiveBayesClassifier(), case),
        Entrant("scikit-learn", naive_bayes.GaussianNB(), case),
    ]


def counts(case: Case) -> list[Entrant]:
    words = CountVectorizer()
    counted = Case(
        case.name, words.fit_transform(case.X[:, 0]), case.y, words.transform(case.X_test[:, 0]), case.y_test
    )
    return [
        Entrant("inducer", inducer.MultinomialNB(), counted),
        Entrant("scikit-learn", naive_bayes.MultinomialNB(), counted),
    ]


def text(case: Case) -> list[Entrant]:
    peer = make_pipeline(FunctionTransformer(np.ravel), CountVectorizer(), naive_bayes.MultinomialNB())
    return [Entrant("inducer", inducer.NaiveBayesClassifier(), case), Entrant("scikit-learn", peer, case)]


def run(options: Options) -> None:
    race("Naive Bayes on numbers", ("small", "medium", "large", "wide", "many-classes", "spam"), numbers, options)
    race("Naive Bayes on raw text", ("messages", "articles"), text, options)
    race("Naive Bayes on sparse counts", ("messages", "articles"), counts, options)
