import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from inducer.report import wording
from inducer.report.page import render_report
from inducer.selection.assessment import Confusion
from inducer.selection.job import run_job
from inducer.selection.options import JobOptions
from inducer.table import as_table
from tests.selection.tables import customers


class Page(HTMLParser):
    def __init__(self, frame, target, **options):
        super().__init__()
        self.text, self.tags, self.links = "", set(), []
        table = as_table(frame)
        self.result = run_job(table, JobOptions(target, learners=["tree"], **options))
        self.feed(render_report(self.result, table, "inducer fit '<data>.csv'"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("target", "mistakes"), [("churn", "Confusion"), ("plan", "Confusion"), ("spend", "Residuals")]
)
def test_the_page_is_complete_and_offline(target, mistakes):
    page = Page(customers(), target)
    expected = [*wording.verdict(page.result), page.result.findings[0].message, page.result.model.describe().title]
    expected += ["Leaderboard", "Holdout scores", mistakes, "How each column", "inducer fit '<data>.csv'", "Seed 0"]
    assert [text for text in expected if text not in page.text] == []
    assert all(link.startswith("data:") for link in page.links)
    assert "script" not in page.tags


def test_the_residual_plot_is_an_svg():
    image = Page(customers(), "spend").links[-1]
    assert ElementTree.fromstring(base64.b64decode(image.partition(",")[2])).tag.endswith("svg")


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
    assert ElementTree.fromstring(base64.b64decode(page.links[-1].partition(",")[2])).tag.endswith("svg")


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
