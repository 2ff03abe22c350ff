import errno
from pathlib import Path

import pytest

MODEL = "out/model.inducer"


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--target chrun", ["'chrun'", "'churn'"]),
        ("--target customer_id", ["too many"]),
        ("--learner froest", ["'froest'", "'forest'"]),
        ("--target spend --learner id3", ["id3", "regression"]),
        ("--set max_dept=3", ["'max_depth'"]),
        ("--set max_depth", ["PARAM=VALUE"]),
        ("--set max_depth=-2", ["max_depth"]),
        ("--task regression", ["'churn'", "numbers"]),
        ("--task clustering", ["clustering", "--help"]),
        ("--metric rmse", ["'rmse'", "'log_loss'"]),
        ("--target plan --metric f1", ["--positive"]),
        ("--positive maybe", ["'maybe'", "'yes'"]),
        ("--ignore churn", ["target"]),
        ("--ignore age --ignore plan --ignore spend", ["No column"]),
        ("--type age=integer", ["'integer'", "number"]),
        ("--weight plan", ["'plan'", "numbers"]),
        ("--time plan", ["'plan'", "dates"]),
        ("--group churn", ["--group"]),
        ("--group plan --time age", ["only one"]),
        ("--holdout 20", ["fraction"]),
        ("--holdout nan", ["fraction"]),
        ("--test data.csv --refit", ["--refit"]),
        ("--test gone.csv", ["gone.csv"]),
        ("--seed -1", ["--seed"]),
        ("--jobs 0", ["--jobs"]),
        ("--out data.csv", ["not a folder"]),
        ("--out data.csv/results", ["not a folder"]),
        ("--budgie", ["--budgie"]),
    ],
)
def test_bad_options_leave_nothing_behind(fit, options, words):
    before = snapshot()
    assert fit(*options.split()).refused(*words)
    assert snapshot() == before


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, ["bad.csv"]),
        ("", ["empty"]),
        ("age,churn\n", ["bad.csv"]),
        ("age,churn\n1,yes\n2,yes\n3,yes\n", ["one class", "'yes'"]),
        ("age,churn\n1,4\n2,4\n3,4\n", ["only one", "'4'"]),
        ("age,churn\n1,\n2,\n", ["blank in every row"]),
        ("age,chum\n1,yes\n2,no\n", ["'churn'"]),
    ],
)
def test_bad_files_keep_earlier_results_even_with_force(fit, content, words):
    fit()
    if content is not None:
        Path("bad.csv").write_text(content)
    before = snapshot()
    assert fit("--force", data="bad.csv").refused(*words)
    assert snapshot() == before


def test_earlier_results_need_force_and_that_is_checked_first(fit):
    fit()
    before = snapshot()
    assert fit(data="gone.csv").refused("--force")
    assert snapshot() == before


def test_a_full_disk_keeps_earlier_results(fit, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    fit()
    before = snapshot()
    monkeypatch.setattr("os.fsync", no_space)
    assert fit("--force", target="spend").refused("No space")
    assert snapshot() == before


def test_inputs_are_never_overwritten(inducer, fit, frame):
    fit()
    Path("link.csv").symlink_to("data.csv")
    frame.to_csv("out/result.json", index=False)
    before = snapshot()
    for out in ("data.csv", "link.csv", MODEL):
        assert inducer("predict", "out", "data.csv", "--out", out).refused("input")
    assert fit("--force", data="out/result.json").refused("input")
    assert snapshot() == before


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_missing_column_is_named(inducer, fit, frame, command):
    fit()
    frame.drop(columns="age").to_csv("new.csv", index=False)
    assert inducer(command, MODEL, "new.csv").refused("'age'")


def test_a_failed_prediction_keeps_the_earlier_one(inducer, fit, frame):
    fit()
    Path("p.csv").write_text("earlier")
    frame.drop(columns="age").to_csv("new.csv", index=False)
    assert inducer("predict", MODEL, "new.csv", "--out", "p.csv").refused("'age'")
    assert Path("p.csv").read_text() == "earlier"


def test_evaluate_needs_the_models_labels(inducer, fit, frame):
    fit()
    frame.replace({"yes": "left", "no": "stayed"}).to_csv("new.csv", index=False)
    assert inducer("evaluate", MODEL, "new.csv").refused("'left'", "'yes'")


@pytest.mark.parametrize("command", [["predict", "data.csv"], ["evaluate", "data.csv"], ["explain"]])
def test_a_damaged_or_absent_model(inducer, fit, command):
    fit()
    content = Path(MODEL).read_bytes()
    Path("cut").write_bytes(content[:-100])
    Path("flipped").write_bytes(content[:100] + bytes([content[100] ^ 1]) + content[101:])
    for model, words in [("cut", "damaged"), ("flipped", "damaged"), ("data.csv", "not an inducer"), ("gone", "gone")]:
        assert inducer(command[0], model, *command[1:]).refused(words)
