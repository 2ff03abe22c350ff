import math
import pickle
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from inducer import AutoClassifier, AutoRegressor
from inducer.cli import terminal
from inducer.report import wording
from inducer.report.figures import class_charts
from inducer.report.insight.mistakes import worst_mistakes
from inducer.report.page import render_report
from inducer.selection.assessment import Confusion
from inducer.selection.job import run_job
from inducer.selection.options import JobOptions
from inducer.table import as_table
from tests.selection.tables import customers


class Page(HTMLParser):
    def __init__(self, frame, target, show_rows=False, deadline=math.inf, **options):
        super().__init__()
        self.text, self.tags, self.links = "", set(), []
        table = as_table(frame)
        self.result = run_job(table, JobOptions(target, **{"learners": ["tree"]} | options))
        self.html = render_report(self.result, table, "inducer fit '<data>.csv'", show_rows, deadline)
        self.feed(self.html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("target", "mistakes"), [("churn", "ROC curve"), ("plan", "Confusion"), ("spend", "Residuals")]
)
def test_the_page_is_complete_and_offline(target, mistakes):
    page = Page(customers(), target)
    expected = [*wording.verdict(page.result), page.result.findings[0].message, page.result.model.describe().title]
    expected += ["Leaderboard", "Holdout scores", mistakes, "How each column", "inducer fit '<data>.csv'", "Seed 0"]
    assert [text for text in expected if text not in page.text] == []
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert "script" not in page.tags


def test_single_rows_are_shown_only_on_request():
    frame = customers().assign(customer_id=lambda rows: "C" + rows["customer_id"])
    hidden, shown = Page(frame, "churn"), Page(frame, "churn", show_rows=True)
    assert "The worst mistakes" in hidden.text
    assert not any(name in hidden.text for name in frame["customer_id"])
    assert sum(name in shown.text for name in frame["customer_id"]) == len(worst_mistakes(shown.result)) > 0


def test_a_spent_budget_leaves_out_only_what_takes_time():
    text = Page(customers(), "churn", deadline=0).text
    assert all(words in text for words in ["This was not measured", "ROC curve", "The worst mistakes", "A small tree"])


@pytest.mark.parametrize(("n_columns", "n_classes"), [(500, 2), (3, 100), (3, 30)])
def test_wide_tables_and_many_classes_make_small_pages(n_columns, n_classes):
    y = np.arange(300) % n_classes
    X = np.random.default_rng(0).normal(size=(300, n_columns)) + y[:, None]
    frame = pd.DataFrame(X).add_prefix("c").assign(y=[f"class {code}" for code in y])
    assert len(Page(frame, "y", learners=["naive-bayes"]).html.encode()) < 300_000


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_awkward_numbers_dates_and_blanks_are_drawn(scale):
    frame = customers().drop(columns="churn")
    frame["spend"] = (frame["spend"] + frame.index) * scale
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame.index * 3, "D")
    frame.loc[::7, "age"] = None
    page = Page(frame, "spend", learners=["linear"])
    assert "2021-0" in page.text
    assert not re.search(r"\b(nan|inf)\b", page.html)


@pytest.mark.parametrize("n_rows", [4, 14])
@pytest.mark.parametrize("target", ["churn", "spend"])
def test_a_handful_of_rows_makes_a_page(n_rows, target):
    frame = customers(n_rows).assign(churn=["yes", "no"] * (n_rows // 2))
    assert not re.search(r"\bnan\b", Page(frame, target, learners=["linear"]).html)


def test_save_report_names_the_rows_of_an_array(tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = X[:, 1] + 50 * (np.arange(200) == 137)
    AutoRegressor(learners=["linear"], holdout=0).fit(X, y).save_report(tmp_path / "report.html", show_rows=True)
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.search(r'row index.*?<th scope="row">(\d+)', html, re.DOTALL)[1] == "137"
    assert str(X[137, 1]) in html


def test_the_result_draws_itself_even_after_pickling():
    frame = customers().replace({"yes": "<b>x</b>"})
    result = AutoClassifier(learners=["tree"]).fit(frame.drop(columns="churn"), frame["churn"]).result_
    html = pickle.loads(pickle.dumps(result))._repr_html_()
    assert f"{result['holdout']['accuracy']:.1%}" in html
    assert "&lt;b&gt;x&lt;/b&gt;" in html
    assert "<style" not in html


def test_the_terminal_ranks_each_learner_once_in_80_columns(capsys):
    result = Page(customers(), "churn", learners=["tree", "id3", "naive-bayes"]).result
    terminal.show_grid(wording.leaderboard_grid(result))
    lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 80
    names = [line[:16].strip(" *") for line in lines[4:]]
    assert sorted(names) == ["baseline", "ensemble", "id3", "naive-bayes", "tree"]
    assert [line.split()[1] for line in lines if "*" in line] == [result.chosen.learner]


def test_users_text_stays_literal():
    names = {"churn": 'R&D <"€">, net', "age": "<script>$a^$", "plan": "{{ 1 }}"}
    labels = {"yes": "<18", "no": "</table>65+", "pro": "<blink>"}
    page = Page(customers().replace(labels).rename(columns=names), names["churn"])
    assert [text for text in [*names.values(), *labels.values()] if text not in page.text] == []
    assert not page.tags & {"script", "blink"}


@pytest.mark.parametrize(
    ("options", "words"),
    [({"holdout": 0}, "This is an estimate, with no bound"), ({"refit": True}, "untested"), ({}, "no error bound")],
)
def test_the_verdict_claims_no_bound_that_it_lacks(options, words):
    text = Page(customers(), "churn", weight="age", **options).text
    assert words in text
    assert "at most" not in text


@pytest.mark.parametrize(("options", "words"), [({"holdout": 0}, "This is an estimate"), ({"refit": True}, "untested")])
def test_an_untested_tree_claims_only_its_own_occam_bound(options, words):
    page = Page(customers(1500), "churn", **options)
    assert words in page.text
    assert "By the Occam bound" in page.text
    assert "at most" not in page.text.replace(str(page.result.training_bound), "")


def test_a_vacuous_bound_is_called_so():
    text = Page(customers(40), "churn").text
    assert "is vacuous here" in text
    assert "at most" not in text


def test_class_bounds_and_the_outlook_are_shown():
    page = Page(customers(), "churn", more_rows=True)
    assert all(words in page.text for words in ["Error bound for each class", "Would more rows help?", "forecast"])
    assert 'aria-label="Learning curve"' in page.html


def test_a_useless_model_is_called_no_better():
    assert "no better" in Page(customers(), "churn", params={"min_samples_leaf": 200}).text
    assert "no better" not in Page(customers(), "churn").text


def test_many_classes_show_their_largest_mistakes():
    counts = np.eye(40, dtype=int) * 50
    counts[3, 7], counts[9, 1] = 2, 5
    grid = wording.confusion_grid(Confusion([f"c{i}" for i in range(40)], counts.tolist()), most_classes=30)
    assert grid.rows == [["c9", "c1", 5], ["c3", "c7", 2]]


def test_only_a_perfect_score_reads_as_one():
    assert [wording.format_score("accuracy", value) for value in (0.99999, 1)] == ["99.9%", "100.0%"]


def test_classes_of_a_few_rows_do_not_crowd_out_the_others():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 3, 600)
    labels = np.array(["a", "b", "c"], dtype=object)[np.clip(x + rng.normal(0, 0.4, 600), 0, 2).astype(int)]
    labels[:60] = [f"rare {at % 20}" for at in range(60)]
    page = Page(pd.DataFrame({"x": x, "y": labels}), "y")
    assert "as it missed every test row of it, nor for 19 more." in page.text
    assert {row[0] for row in wording.guarantee_grids(page.result)[0].rows[:3]} == {"a", "b", "c"}
    roc = class_charts(page.result.trial.assessment.outcome)[0]
    assert {"a", "b", "c"} <= {mark.name for mark in roc.marks}
