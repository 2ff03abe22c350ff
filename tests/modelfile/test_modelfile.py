import io
import json
import os
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib import format as npy
from sklearn.tree import DecisionTreeClassifier as ForeignTree

from inducer import DecisionTreeClassifier, InputError, RandomForestClassifier, load, save
from inducer.catalog import CATALOG
from inducer.errors import ModelFileError
from inducer.modelfile import write_model
from inducer.selection.apply import evaluate_table, predict_table
from inducer.selection.job import run_job
from inducer.selection.options import JobOptions
from inducer.table import as_table
from tests.modelfile.fuzz import members_of, slots, write_members
from tests.modelfile.samples import FOLDER
from tests.selection.tables import customers

FRAME = customers(120)
X = FRAME[["age", "plan"]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.inducer"


@pytest.fixture
def tree():
    return DecisionTreeClassifier(max_depth=3).fit(X, FRAME.churn)


@pytest.fixture(scope="module")
def job_file():
    result = run_job(as_table(FRAME), JobOptions("churn", learners=["tree"]))
    stream = io.BytesIO()
    write_model(stream, result.model)
    return stream.getvalue()


def write_with_manifest(path, content, change):
    members = members_of(content)
    change(manifest := json.loads(members["manifest.json"]))
    write_members(path, members | {"manifest.json": json.dumps(manifest)})


@pytest.mark.parametrize(("name", "task"), [(name, task) for name in CATALOG for task in CATALOG[name].estimators])
def test_every_learner_reloads_exactly_and_saves_the_same_bytes_again(name, task, path):
    model = CATALOG[name].estimators[task]().fit(X, FRAME.churn if task == "classification" else FRAME.spend)
    save(model, path)
    first, loaded = path.read_bytes(), load(path)
    answer = "predict_proba" if task == "classification" else "predict"
    assert type(loaded) is type(model)
    assert np.array_equal(getattr(loaded, answer)(X), getattr(model, answer)(X))
    assert repr(loaded.describe()) == repr(model.describe())
    save(loaded, path)
    assert path.read_bytes() == first


def test_another_process_writes_the_same_bytes(path):
    code = (
        "import sys, inducer; X = [[i % 7, 'abc'[i % 3]] for i in range(40)]; y = list('pqrpq' * 8);"
        "inducer.save(inducer.RandomForestClassifier(5, random_state=0).fit(X, y), sys.argv[1])"
    )
    files = []
    for hash_seed in "12":
        subprocess.run([sys.executable, "-c", code, path], check=True, env=os.environ | {"PYTHONHASHSEED": hash_seed})
        files.append(path.read_bytes())
    assert files[0] == files[1]


@pytest.mark.parametrize(
    "value",
    [
        [None, True, -(2**70), 0.1, float("nan"), -float("inf"), "é\ud800"],
        {1: (2.0, ["a"]), (None, "b"): {"type": "float"}},
        (np.float32(0.1), np.int8(-3), np.bool_(True), np.float64("nan")),
        np.array(["a", "été"]),
        np.array([["a", 1], [None, 2.5]], object),
        np.zeros((0, 3), np.uint16),
        np.array(4.0),
        np.asfortranarray(np.arange(6.0).reshape(2, 3)),
        np.array([(1, 2.5, [3, 4])], np.dtype([("a", "u1"), ("b", "f8"), ("c", "i2", 2)], align=True)),
        [DecisionTreeClassifier(max_depth=2)],
    ],
    ids=lambda value: type(value).__name__,
)
def test_values_come_back_as_they_were(value, tree, path):
    tree.extra_ = value
    save(tree, path)
    assert repr(load(path).extra_) == repr(value)


def test_a_large_array_is_packed_only_if_it_shrinks_a_lot(tree, path):
    noise = np.random.default_rng(0).normal(size=(500, 300))
    tree.extra_ = [noise, np.where(noise > 2.5, noise, 0)]
    save(tree, path)
    with zipfile.ZipFile(path) as archive:
        methods = [member.compress_type for member in archive.infolist() if member.file_size > noise.nbytes]
    assert methods == [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]
    assert np.array_equal(load(path).extra_, tree.extra_)


def test_a_nested_model_is_checked_too(tree, path):
    tree.extra_ = DecisionTreeClassifier().fit(X, FRAME.churn)
    tree.extra_.schema_ = "nonsense"
    save(tree, path)
    with pytest.raises(ModelFileError):
        load(path)


def test_a_random_state_object_does_not_block_saving(path):
    model = RandomForestClassifier(3, random_state=np.random.RandomState(0)).fit(X, FRAME.churn)
    save(model, path)
    assert np.array_equal(load(path).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("value", [ForeignTree(), len, {1, 2}, np.array(["2020"], "M8[Y]")], ids=repr)
def test_a_refused_save_names_the_part_and_keeps_the_earlier_file(value, tree, path):
    path.write_bytes(b"earlier")
    tree.extra_ = value
    with pytest.raises(InputError, match=r"Cannot save model\.extra_"):
        save(tree, path)
    assert {file.read_bytes() for file in path.parent.iterdir()} == {b"earlier"}


@pytest.mark.parametrize(("model", "words"), [(DecisionTreeClassifier(), "fit first"), (ForeignTree(), "own estim")])
def test_only_our_fitted_models_are_saved(model, words, path):
    with pytest.raises(InputError, match=words):
        save(model, path)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda m: m.update(format_version=2), "newer release"),
        (lambda m: m.update(format="other"), "not an inducer model"),
        (lambda m: m.update(model=[1]), "no fitted model"),
        (lambda m: m["model"].update(learner="os.system"), "does not know"),
        (lambda m: m["model"]["state"].update(predict=1), "not part of a fitted model"),
        (lambda m: m["model"]["state"].pop("schema_"), "Cannot load"),
        (lambda m: m["model"]["state"].update(extra_={"type": "array", "number": 0}), "missing"),
        (lambda m: m["model"]["state"].pop("classes_"), "do not suit its task"),
        (lambda m: m["card"]["fields"].update(prior=[]), "do not match"),
        (lambda m: m["conformal"]["fields"].update(classes=["yes"]), "do not match"),
        (lambda m: m["conformal"]["fields"].update(scores=[0.5]), "do not match"),
        (lambda m: m["model"]["state"].update(conformal_=1), "not part of a fitted model"),
    ],
)
def test_an_altered_manifest_is_refused(change, words, job_file, path):
    write_with_manifest(path, job_file, change)
    with pytest.raises(ModelFileError, match=words):
        load(path)


@pytest.mark.parametrize(
    ("descr", "shape", "words"), [("<f8", (10**12,), "shape that it declares"), ("|O", (1,), "not a plain array")]
)
def test_an_array_header_is_checked_before_anything_is_allocated(descr, shape, words, job_file, path):
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": descr, "fortran_order": False, "shape": shape})
    write_members(path, members_of(job_file) | {"arrays/0.npy": header.getvalue() + bytes(8)})
    with pytest.raises(ModelFileError, match=words):
        load(path)


def test_a_false_number_of_columns_is_refused_before_anything_is_allocated(path):
    def change(manifest):
        manifest["model"]["state"]["schema_"]["fields"]["columns"]["fields"]["width"] = 2**30

    write_with_manifest(path, (FOLDER / "svm-sparse.inducer").read_bytes(), change)
    with pytest.raises(ModelFileError, match="more columns"):
        load(path)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_or_a_kill_while_writing_keeps_the_earlier_file(job_file, path):
    path.write_bytes(job_file)
    code = """
import os, resource, signal, sys, inducer
model = inducer.load(sys.argv[1])
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
try:
    inducer.save(model, sys.argv[1])
except OSError:
    print(*os.listdir(os.path.dirname(sys.argv[1])), flush=True)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # now the 501st byte kills
inducer.save(model, sys.argv[1])
"""
    run = subprocess.run([sys.executable, "-B", "-c", code, path], capture_output=True, text=True)
    assert (run.returncode, run.stdout, path.read_bytes()) == (-signal.SIGXFSZ, f"{path.name}\n", job_file)


def test_a_false_unpacked_size_is_refused(job_file, path):
    size = job_file.rindex(b"PK\x01\x02") + 24
    path.write_bytes(job_file[:size] + (2**31).to_bytes(4, "little") + job_file[size + 4 :])
    with pytest.raises(ModelFileError, match="claims to unpack"):
        load(path)


def test_every_truncation_is_refused(job_file, path):
    for length in range(0, len(job_file), 17):
        path.write_bytes(job_file[:length])
        with pytest.raises(ModelFileError):
            load(path)


@settings(max_examples=300)
@given(st.data())
def test_any_altered_value_is_refused_or_harmless(job_file, tmp_path_factory, data):
    def change(manifest):
        places = [*slots(manifest["model"]["state"]), *slots(manifest["card"]), *slots(manifest["conformal"])]
        container, key = places[data.draw(st.integers(0, len(places) - 1))]
        container[key] = data.draw(st.sampled_from([None, True, -1, 0, 1, 10**9, 0.5, "", "x", [], [[]], {}]))

    path = tmp_path_factory.getbasetemp() / "altered.inducer"
    write_with_manifest(path, job_file, change)
    try:
        evaluation = evaluate_table(load(path), as_table(FRAME))
        predict_table(load(path), as_table(FRAME), coverage=0.8)
    except InputError:
        return
    assert 0 <= evaluation.assessment.scores["accuracy"] <= 1
