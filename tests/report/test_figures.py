import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score, roc_auc_score

from inducer.report import charts, figures, style
from inducer.selection.metrics import Outcome
from inducer.selection.target import Target


def outcome_of(chance, y):
    target = Target("y", [0, 1], ["no", "yes"], 1)
    return Outcome(target, y, (chance > 0.5).astype(int), np.c_[1 - chance, chance], np.ones(len(y)), 100)


def marks(chart):
    return {mark.kind: mark for mark in chart.marks}


def test_the_curves_have_the_areas_that_the_scores_say():
    rng = np.random.default_rng(0)
    chance = rng.random(20_000).round(3)
    y = (rng.random(len(chance)) < chance**2).astype(int)
    roc, precision, calibration = map(marks, figures.class_charts(outcome_of(chance, y)))
    assert np.trapezoid(roc["line"].y, roc["line"].x) == pytest.approx(roc_auc_score(y, chance), abs=0.005)
    area = -np.trapezoid(precision["line"].y, precision["line"].x)
    assert area == pytest.approx(average_precision_score(y, chance), abs=0.005)
    assert (roc["dots"].y, precision["dots"].y) == ([np.mean(chance[y == 1] > 0.5)], [y[chance > 0.5].mean()])
    assert calibration["dots"].y == pytest.approx(calibration["dots"].x ** 2, abs=0.04)


def test_calibration_has_wilsons_intervals():
    chart = figures.class_charts(outcome_of(np.full(40, 0.3), (np.arange(40) < 9).astype(int)))[-1]
    assert marks(chart)["whiskers"].y == pytest.approx(binomtest(9, 40).proportion_ci(method="wilson"), abs=1e-4)


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([1, 2, 3], ["1", "2", "3"]),
        ([0.11, 0.19], ["0.12", "0.14", "0.16", "0.18"]),
        ([0, 610_000], ["0", "200k", "400k", "600k"]),
        ([2001, 2016], ["2005", "2010", "2015"]),
    ],
)
def test_ticks_are_round_and_short(values, labels):
    assert [label for _, label in charts.number_axis(values).ticks] == labels


def test_matplotlib_keeps_users_text_literal_and_its_settings_unchanged():
    from matplotlib import rcParams

    before = rcParams.copy()
    figure, axes = style.new_figure()
    axes.bar(["$a^$", "日本"], [1, 200], label="$b^$")
    axes.set(yscale="log", title="$c^$")
    axes.legend()
    svg = style.to_svg(figure).decode()
    assert all(f">{text}</text>" in svg for text in ["$a^$", "$b^$", "$c^$", "日本"])
    assert style.to_png(figure, dpi=30).startswith(b"\x89PNG")
    assert dict.items(rcParams) == dict.items(before)
