import shutil

import numpy as np
import pytest

from inducer.cli import main
from tests.report.browser import Browser
from tests.selection.tables import customers

PHONE, DESKTOP = 360, 1200
NAMES = {"age": "<b>x</b>", "plan": "$a^$", "spend": "[red]"}
LABELS = {"yes": "<i>[red]", "no": "$b^$", "pro": "</svg>", "plus": "a_very_long_label_" * 4}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium")
    if program is None:
        pytest.skip("needs chromium on PATH, such as Debian's package of that name")
    started = Browser(program, tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    frame, path = customers(), tmp_path_factory.mktemp("data") / "data.csv"
    words = np.random.default_rng(0).choice(["we", "rang", "them", "about", "the", "bill", "again"], (len(frame), 7))
    frame["notes"] = [" ".join([*some, plan]) for some, plan in zip(words, frame["plan"], strict=True)]
    frame.replace(LABELS).rename(columns=NAMES).to_csv(path, index=False)
    return path


def assert_sound(browser, page):
    for width in PHONE, DESKTOP:
        visit = browser.visit(page, width)
        assert (visit.errors, visit.requests, visit.width) == ([], [], width)
    return visit.text


@pytest.mark.parametrize(
    ("target", "chart_text"),
    [("churn", "<b>x</b>"), ("$a^$", "basic → basic"), ("[red]", "predicted [red]")],
    ids=["binary", "multiclass from text", "regression"],
)
def test_the_report_is_offline_literal_and_fits_a_phone(browser, data, tmp_path, capsys, target, chart_text):
    options = ["--target", target, "--learner", "linear", "--show-rows", "--out", str(tmp_path)]
    assert main(["fit", str(data), *options]) == 0
    assert target in capsys.readouterr().out
    text = assert_sound(browser, tmp_path / "report.html")
    assert [name for name in [*NAMES.values(), "<i>[red]", "</svg>"] if name not in text] == []
    assert chart_text in browser.evaluate("[...document.querySelectorAll('svg text')].map(e => e.textContent).join()")


def test_the_study_is_offline_literal_and_fits_a_phone(browser, data, tmp_path):
    options = ["--target", "$a^$", "--learner", "tree", "--ignore", "notes", "--out", str(tmp_path)]
    assert main(["study", str(data), *options]) == 0
    assert "$a^$" in assert_sound(browser, tmp_path / "study.html")
    assert browser.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_the_browser_notices_faults(browser, tmp_path):
    page = tmp_path / "faulty.html"
    page.write_text('<img src="absent.png"><script>console.error("oh")</script><p style="width:900px">wide')
    visit = browser.visit(page, PHONE)
    assert visit.requests == [(tmp_path / "absent.png").as_uri()]
    assert any("oh" in error for error in visit.errors)
    assert visit.width > PHONE
