"""Supervised learning for tables.

Names load on first use, because importing scikit-learn and Numba takes over a second.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from inducer.auto import AutoClassifier as AutoClassifier
    from inducer.auto import AutoRegressor as AutoRegressor
    from inducer.errors import InputError as InputError
    from inducer.estimators.adaboost import AdaBoostClassifier as AdaBoostClassifier
    from inducer.estimators.adaboost import AdaBoostRegressor as AdaBoostRegressor
    from inducer.estimators.bagging import BaggingClassifier as BaggingClassifier
    from inducer.estimators.bagging import BaggingRegressor as BaggingRegressor
    from inducer.estimators.bayes_net import BayesNetClassifier as BayesNetClassifier
    from inducer.estimators.boosting import GradientBoostingClassifier as GradientBoostingClassifier
    from inducer.estimators.boosting import GradientBoostingRegressor as GradientBoostingRegressor
    from inducer.estimators.c45 import C45Classifier as C45Classifier
    from inducer.estimators.forest import ExtraTreesClassifier as ExtraTreesClassifier
    from inducer.estimators.forest import ExtraTreesRegressor as ExtraTreesRegressor
    from inducer.estimators.forest import RandomForestClassifier as RandomForestClassifier
    from inducer.estimators.forest import RandomForestRegressor as RandomForestRegressor
    from inducer.estimators.linear.logistic import LogisticRegression as LogisticRegression
    from inducer.estimators.linear.polynomial import PolynomialRegression as PolynomialRegression
    from inducer.estimators.linear.regression import LinearRegression as LinearRegression
    from inducer.estimators.naive_bayes.models import MultinomialNB as MultinomialNB
    from inducer.estimators.naive_bayes.models import NaiveBayesClassifier as NaiveBayesClassifier
    from inducer.estimators.neighbors.knn import KNeighborsClassifier as KNeighborsClassifier
    from inducer.estimators.neighbors.knn import KNeighborsRegressor as KNeighborsRegressor
    from inducer.estimators.neighbors.local import LocallyWeightedRegressor as LocallyWeightedRegressor
    from inducer.estimators.neural.mlp import MLPClassifier as MLPClassifier
    from inducer.estimators.neural.mlp import MLPRegressor as MLPRegressor
    from inducer.estimators.neural.perceptron import Perceptron as Perceptron
    from inducer.estimators.svm.mercer import check_mercer as check_mercer
    from inducer.estimators.svm.models import SVC as SVC
    from inducer.estimators.svm.models import SVR as SVR
    from inducer.estimators.tree import DecisionTreeClassifier as DecisionTreeClassifier
    from inducer.estimators.tree import DecisionTreeRegressor as DecisionTreeRegressor
    from inducer.estimators.tree import ID3Classifier as ID3Classifier
    from inducer.explanations import explain as explain
    from inducer.export import to_dot as to_dot
    from inducer.export import to_onnx as to_onnx
    from inducer.export import to_rules as to_rules
    from inducer.export import to_sql as to_sql
    from inducer.guarantees.certificate import certify as certify
    from inducer.guarantees.conformal import calibrate as calibrate
    from inducer.guarantees.conformal import predict_interval as predict_interval
    from inducer.guarantees.conformal import predict_set as predict_set
    from inducer.guarantees.occam import occam_bound as occam_bound
    from inducer.guarantees.rows import NoGuarantee as NoGuarantee
    from inducer.guarantees.tandem import tandem_bound as tandem_bound
    from inducer.modelfile import load as load
    from inducer.modelfile import save as save
    from inducer.selection.curves import cross_validate as cross_validate
    from inducer.selection.curves import learning_curve as learning_curve
    from inducer.selection.curves import validation_curve as validation_curve
    from inducer.selection.outlook import more_rows as more_rows
    from inducer.table import Table as Table
    from inducer.table import read_table as read_table

__version__ = "0.1.0"

_EXPORTS = {
    "auto": ["AutoClassifier", "AutoRegressor"],
    "errors": ["InputError"],
    "estimators.boosting": ["GradientBoostingClassifier", "GradientBoostingRegressor"],
    "estimators.adaboost": ["AdaBoostClassifier", "AdaBoostRegressor"],
    "estimators.bagging": ["BaggingClassifier", "BaggingRegressor"],
    "estimators.c45": ["C45Classifier"],
    "estimators.forest": [
        "ExtraTreesClassifier",
        "ExtraTreesRegressor",
        "RandomForestClassifier",
        "RandomForestRegressor",
    ],
    "estimators.naive_bayes.models": ["MultinomialNB", "NaiveBayesClassifier"],
    "estimators.bayes_net": ["BayesNetClassifier"],
    "estimators.linear.regression": ["LinearRegression"],
    "estimators.neighbors.local": ["LocallyWeightedRegressor"],
    "estimators.linear.logistic": ["LogisticRegression"],
    "estimators.neural.mlp": ["MLPClassifier", "MLPRegressor"],
    "estimators.neighbors.knn": ["KNeighborsClassifier", "KNeighborsRegressor"],
    "estimators.neural.perceptron": ["Perceptron"],
    "estimators.linear.polynomial": ["PolynomialRegression"],
    "estimators.svm.models": ["SVC", "SVR"],
    "estimators.svm.mercer": ["check_mercer"],
    "estimators.tree": ["DecisionTreeClassifier", "DecisionTreeRegressor", "ID3Classifier"],
    "explanations": ["explain"],
    "export": ["to_dot", "to_onnx", "to_rules", "to_sql"],
    "guarantees.certificate": ["certify"],
    "guarantees.conformal": ["calibrate", "predict_interval", "predict_set"],
    "guarantees.occam": ["occam_bound"],
    "guarantees.rows": ["NoGuarantee"],
    "guarantees.tandem": ["tandem_bound"],
    "modelfile": ["load", "save"],
    "selection.curves": ["cross_validate", "learning_curve", "validation_curve"],
    "selection.outlook": ["more_rows"],
    "table": ["Table", "read_table"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("inducer.plot")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'inducer' has no attribute {name!r}")
    return getattr(import_module(f"inducer.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
