import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from inducer import DecisionTreeClassifier, DecisionTreeRegressor, __version__, load, save
from inducer._jit import announce_compiling
from inducer.cli.arguments import parse_params
from inducer.cli.csv_output import as_text
from inducer.warmup import families

MODEL = "out/model.inducer"


def test_fit_prints_a_verdict_and_writes_three_files(fit):
    run = fit()
    assert run.status == 0
    assert all(words in run.out for words in ["Cross-validated log loss", "baseline", "With 95% confidence"])
    assert "\x1b" not in run.out + run.err
    assert sorted(path.name for path in Path("out").iterdir()) == ["model.inducer", "report.html", "result.json"]


def test_json_is_result_json(fit):
    result = fit("--json").json
    assert result == json.loads(Path("out/result.json").read_text())
    assert [result[key] for key in ("task", "target", "metric", "chosen")] == [
        "classification",
        "churn",
        "log_loss",
        "tree",
    ]
    assert result["rows"].items() >= {"read": 300, "train": 240, "holdout": 60, "dropped": 0}.items()
    assert set(result["leaderboard"][0]) == {"learner", "params", "score", "std_error", "seconds"}
    assert result["holdout"]["accuracy"] > result["baseline"]["accuracy"]
    assert 1 - result["holdout"]["accuracy"] < result["certificate"]["error_at_most"]
    assert [(one["kind"], one["columns"]) for one in result["findings"]] == [("id_column", ["customer_id"])]


def test_options_reach_the_job(fit):
    options = "--metric f1 --positive no --ignore SPEND --type customer_id=category --holdout 0.5 --seed 7 --jobs 1"
    result = fit(*options.split(), "--json").json
    assert (result["metric"], result["positive"], result["rows"]["holdout"], result["seed"]) == ("f1", "no", 150, 7)
    assert [feature.name for feature in load(MODEL).schema_.features] == ["customer_id", "age", "plan"]


def test_the_default_folder_is_always_new(inducer, frame):
    for _ in range(2):
        inducer("fit", "data.csv", "--target", "churn", "--learner", "tree")
    assert sorted(path.parent.name for path in Path().glob("*/result.json")) == ["inducer-results", "inducer-results-2"]


def test_force_replaces_results_and_nothing_else(fit):
    fit()
    Path("out/notes.txt").write_text("mine")
    assert fit("--force", "--json", target="spend").json == json.loads(Path("out/result.json").read_text())
    assert Path("out/notes.txt").read_text() == "mine"


def test_predict_matches_the_loaded_model_whatever_the_column_order(inducer, fit, frame):
    fit()
    frame[["spend", "plan", "customer_id", "age"]].to_csv("new.csv", index=False)
    run = inducer("predict", MODEL, "new.csv")
    assert list(run.rows[0]) == ["customer_id", "prediction", "p_no", "p_yes"]
    assert [row["customer_id"] for row in run.rows] == list(frame.customer_id)
    assert [float(row["p_yes"]) for row in run.rows] == load(MODEL).predict_proba(frame)[:, 1].tolist()
    assert inducer("predict", "out", "new.csv", "--out", "new/p.csv").out == ""
    assert Path("new/p.csv").read_text() == run.out


def test_regression_intervals_say_when_they_are_approximate(inducer, fit):
    fit("--holdout", "0", target="spend")
    run = inducer("predict", MODEL, "data.csv")
    assert all(float(row["lower"]) < float(row["prediction"]) < float(row["upper"]) for row in run.rows)
    assert "approximate" in run.err


def test_an_unseen_category_is_named(inducer, fit, frame):
    fit()
    frame.replace("pro", "premium").to_csv("new.csv", index=False)
    run = inducer("predict", MODEL, "new.csv", "--json")
    assert [(one["kind"], one["columns"]) for one in run.json["findings"]] == [("unseen_category", ["plan"])]
    assert len(run.json["predictions"]) == 300
    assert "'premium'" in run.err


@pytest.mark.parametrize(
    "labels", [["007", "07", "7"], ["+1", "-1"], ["1.0", "2.50"], ["TRUE", "FALSE"], ["NA", "None", "Mild"]]
)
def test_labels_are_written_back_as_typed(inducer, fit, frame, labels):
    typed = np.array(labels)[pd.qcut(frame.age, len(labels), labels=False)]
    frame.assign(churn=typed).to_csv("data.csv", index=False)
    fit()
    rows = inducer("predict", MODEL, "data.csv").rows
    assert np.mean([row["prediction"] for row in rows] == typed) > 0.95
    assert {f"p_{label}" for label in labels} < set(rows[0])
    assert inducer("evaluate", MODEL, "data.csv", "--json").json["accuracy"] > 0.95


def test_evaluate_scores_beside_the_training_baseline(inducer, fit, frame):
    fit()
    leavers = frame[frame.churn == "yes"]
    leavers.to_csv("new.csv", index=False)
    result = inducer("evaluate", MODEL, "new.csv", "--json").json
    assert result["accuracy"] == pytest.approx(load(MODEL).score(leavers, leavers.churn))
    assert result["baseline"]["accuracy"] == 0
    assert "Confusion matrix" in inducer("evaluate", MODEL, "new.csv").out


def test_evaluate_names_respelt_and_unknown_labels(inducer, fit, frame):
    fit()
    expected = inducer("evaluate", MODEL, "data.csv", "--json").json["accuracy"]
    pd.concat([frame.assign(churn=frame.churn + "."), frame.assign(churn="maybe")]).to_csv("new.csv", index=False)
    run = inducer("evaluate", MODEL, "new.csv", "--json")
    assert run.json["accuracy"] == pytest.approx(expected / 2)
    assert all(label in run.err for label in ["'yes.'", "'maybe'"])


@pytest.mark.parametrize(
    ("model", "target", "score"),
    [(DecisionTreeClassifier(max_depth=2), "churn", "accuracy"), (DecisionTreeRegressor(max_depth=2), "spend", "r2")],
)
def test_a_model_saved_from_python(inducer, frame, model, target, score):
    save(model.fit(frame[["age", "plan"]], frame[target]), "mine.inducer")
    predictions = [row["prediction"] for row in inducer("predict", "mine.inducer", "data.csv").rows]
    assert predictions == list(map(str, model.predict(frame).tolist()))
    assert inducer("evaluate", "mine.inducer", "data.csv").refused("--target")
    result = inducer("evaluate", "mine.inducer", "data.csv", "--target", target, "--json").json
    assert result[score] == pytest.approx(model.score(frame, frame[target]))


def test_explain_prints_the_description(inducer, fit):
    fit()
    description = load(MODEL).describe()
    assert inducer("explain", MODEL).out == f"{description}\n"
    assert inducer("explain", MODEL, "--json").json["title"] == description.title


def test_inspect(inducer, frame):
    result = inducer("inspect", "data.csv", "--json").json
    assert result["rows"] == 300
    assert [column["kind"] for column in result["columns"]] == ["id", "number", "category", "number", "category"]
    assert result["columns"][1]["mean"] == pytest.approx(frame.age.mean())
    assert "3 levels: 'basic', 'plus', 'pro'" in inducer("inspect", "data.csv").out


def test_version_and_help(inducer):
    assert inducer("--version").out == f"inducer {__version__}\n"
    assert "predict" in inducer().out


def test_users_text_stays_literal(inducer, fit, frame):
    target, labels = '[red]R&D <"€">, net :smile:', {"yes": "=1+1", "no": "[/b]\x1b[2J"}
    frame.replace(labels).rename(columns={"churn": target}).to_csv("data.csv", index=False)
    runs = [fit(target=target), inducer("inspect", "data.csv"), inducer("evaluate", MODEL, "data.csv")]
    assert all(target in run.out and "\x1b" not in run.out for run in runs)
    assert r"[/b]\x1b[2J" in runs[2].out
    assert {row["prediction"] for row in inducer("predict", MODEL, "data.csv").rows} == {"'=1+1", labels["no"]}


@pytest.mark.parametrize("cell", ["=A1", "+A1", "-1+2", "@SUM(A1)", "\tx", " =A1", "-inf"])
def test_formulas_stay_text(cell):
    assert as_text(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["-", "+", "-1", "+1", "-1.5e-07", "-.5", "a=b", "<18", "65+", ""])
def test_numbers_and_lone_signs_are_unchanged(cell):
    assert as_text(cell) == cell


def test_parameter_values():
    parsed = parse_params(["a=3", "b=0.5", "c=sqrt", "d=None", "e=true", "f={'x=y': 2}", "g=1e999"])
    assert parsed == {"a": 3, "b": 0.5, "c": "sqrt", "d": None, "e": True, "f": {"x=y": 2}, "g": "1e999"}


def test_predictions_line_up_with_a_file_that_has_blank_rows(inducer, fit):
    fit("--ignore", "spend")
    Path("new.csv").write_text("customer_id,age,plan\nA,70,pro\n,,\nB,40,pro\nC,,\n,,\n\n")
    rows = inducer("predict", MODEL, "new.csv").rows
    assert [row["customer_id"] for row in rows] == ["A", "", "B", "C"]
    assert (rows[0]["prediction"], rows[2]["prediction"], rows[1]["p_yes"]) == ("yes", "no", rows[3]["p_yes"])


def test_na_and_none_are_classes(inducer, fit):
    Path("t.csv").write_text("region,grade\n" + "NA,None\nEU,NA\n,NA\n" * 12)
    run = fit("--json", data="t.csv", target="grade")
    assert (run.json["classes"], run.json["rows"]["dropped"], run.json["estimate"]["accuracy"]) == (
        ["NA", "None"],
        0,
        1,
    )
    assert "--no-header" not in run.err  # The target's name shows that it is a header.
    Path("new.csv").write_text("region,grade\nNA,None\nEU,None\n")
    assert inducer("evaluate", MODEL, "new.csv", "--json").json["accuracy"] == 0.5
    assert [row["prediction"] for row in inducer("predict", MODEL, "new.csv").rows] == ["None", "NA"]


def test_arff_weights_weigh_the_rows_and_are_not_learned_from(inducer, fit):
    head = "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n"
    Path("t.arff").write_text(head + "0,a,{3}\n0,b\n1,a,{3}\n1,b\n" * 40 + "1,b,{0}\n")
    result = fit("--json", data="t.arff", target="y").json
    assert list(load(MODEL).feature_names_in_) == ["x"]
    assert (result["rows"]["dropped"], result["certificate"]) == (1, None)
    assert "weighted" in result["no_certificate_because"]
    assert inducer("evaluate", MODEL, "t.arff", "--json").json["accuracy"] == 0.75


def test_the_help_lists_every_kind_that_a_notice_may_recommend(inducer):
    shown = inducer("inspect", "--help").out
    assert all(kind in shown for kind in ("date:dmy", "date:mdy", "number:point", "number:comma"))


def test_a_column_named_after_one_of_its_values_is_found(inducer, fit):
    Path("t.csv").write_text("colour,spam\n" + "red,spam\nblue,ham\n" * 10)
    result = fit("--json", data="t.csv", target="spam").json
    assert (result["rows"]["read"], result["classes"]) == (20, ["ham", "spam"])
    assert [row["prediction"] for row in inducer("predict", MODEL, "t.csv").rows] == ["spam", "ham"] * 10


def test_after_a_warmup_nothing_is_left_to_compile(inducer):
    assert inducer("warmup").status == 0
    assert [one for kernels in families().values() for one in kernels if not one.is_cached()] == []


def test_a_warmup_that_could_not_be_kept_is_refused(inducer, monkeypatch):
    Path("file").touch()
    monkeypatch.setattr("numba.config.CACHE_DIR", "file/cache")
    assert inducer("warmup").refused("NUMBA_CACHE_DIR")


def test_what_the_library_logs_is_a_notice(inducer, monkeypatch):
    monkeypatch.setattr("inducer.warmup.warm_up", lambda *_: announce_compiling.__wrapped__())
    assert inducer("warmup").err.startswith("note: Compiling inducer for this machine. This happens once")
