"""Every learner among scikit-learn's tools, threads and processes."""

import hashlib
import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import inducer
from inducer.catalog import CATALOG
from inducer.table import as_table
from tests.learners import CLASSES, ENTRIES, RANDOMISED, answers, every_estimator, mixed_table, quick


def expected_failures(model):
    if type(model) not in RANDOMISED:
        return {}
    return {
        f"check_sample_weight_equivalence_on_{form}_data": "equal only in distribution" for form in ("dense", "sparse")
    }


@parametrize_with_checks([quick(cls) for cls in CLASSES], expected_failed_checks=expected_failures)
def test_scikit_learn_check(estimator, check):
    check(estimator)


@every_estimator
def test_is_exported(cls):
    assert getattr(inducer, cls.__name__) is cls


@pytest.mark.parametrize(("name", "task", "cls"), ENTRIES)
def test_the_settings_that_are_compared_learn(name, task, cls):
    for settings in CATALOG[name].settings:
        assert settings.keys() <= {key for each in CATALOG[name].estimators.values() for key in each().get_params()}
        model = quick(cls, **settings)
        assert model.fit(*mixed_table(cls, 400)).score(*mixed_table(cls, seed=1)) > 0.5, settings


@every_estimator
@pytest.mark.parametrize("form", [lambda frame: frame, as_table], ids=["pandas", "table"])
def test_a_grid_search_over_a_pipeline_refits_the_plain_model(cls, form):
    X, y = mixed_table(cls)
    pipeline = Pipeline([("same", FunctionTransformer()), ("model", cls())])
    search = GridSearchCV(pipeline, {"model": [quick(cls)]}, cv=2, error_score="raise").fit(form(X), y)
    assert search.best_score_ > 0.4
    assert_array_equal(answers(search, X), answers(quick(cls).fit(X, y), X))


@every_estimator
def test_copies_answer_alike(cls, tmp_path):
    (X, y), (new, _) = mixed_table(cls), mixed_table(cls, seed=1)
    model = quick(cls).fit(X, y)
    expected = answers(model, new)
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    for twin in (clone(model).fit(X, y), pickle.loads(pickle.dumps(model)), mapped):
        assert_array_equal(answers(twin, new), expected)
        assert repr(twin.describe()) == repr(model.describe())


def fingerprint(cls):
    """Of a model with enough rows to use the pool of threads."""
    X, y = mixed_table(cls, 4000)
    model = quick(cls, n_estimators=3, n_jobs=2).fit(X, y)
    return hashlib.sha256(answers(model, X).tobytes() + repr(model.describe()).encode()).hexdigest()


@pytest.fixture(scope="module")
def fingerprints():
    return {cls.__name__: fingerprint(cls) for cls in CLASSES}


def test_other_processes_learn_the_same_under_any_hash_seed_and_the_second_compiles_nothing(fingerprints):
    script = f"""
from inducer._jit import on_compile
from tests.{Path(__file__).stem} import CLASSES, fingerprint
with on_compile(lambda: print("compiled")):
    print({{cls.__name__: fingerprint(cls) for cls in CLASSES}})
"""

    def run(hash_seed):
        environment, root = os.environ | {"PYTHONHASHSEED": hash_seed}, Path(__file__).parents[1]
        return subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=root, text=True)

    assert run("1").removeprefix("compiled\n") == f"{fingerprints}\n"
    assert run("2") == f"{fingerprints}\n"


@every_estimator
def test_several_threads_may_fit_and_predict_at_once(cls, fingerprints):
    X, y = mixed_table(cls, 500)
    model = quick(cls).fit(X, y)
    with ThreadPoolExecutor(3) as pool:
        shared = [pool.submit(answers, model, X[X.columns[::step]]) for step in (1, -1, 1, -1)]
        assert set(pool.map(fingerprint, [cls] * 3)) == {fingerprints[cls.__name__]}
    for future in shared:
        assert_array_equal(future.result(), answers(model, X))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_learn(fingerprints):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(fingerprint, CLASSES).get(300) == list(fingerprints.values())
