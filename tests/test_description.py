"""A description as plain text."""

import numpy as np
import pytest

from inducer.description import Description, Grid, Listing, format_cell


def test_sections_are_indented_aligned_and_harmless():
    sections = [
        Listing("Tree", ["a", "|   b\x1b\n"]),
        Grid("Shares", ["column", "n"], [["x", 0.5], ["a long\tname", 2]]),
    ]
    assert repr(Description("Model", {"leaves": 1200}, sections)).splitlines() == [
        "Model",
        "  leaves: 1,200",
        "",
        "Tree",
        "  a",
        "  |   b\\x1b\\n",
        "",
        "Shares",
        "  column        n",
        "  x             0.5",
        "  a long\\tname  2",
    ]


@pytest.mark.parametrize(
    ("value", "text"),
    [(14.0, "14"), (1 / 3, "0.3333"), (12345.6, "12,346"), (np.int64(12345), "12,345"), (2e30, "2e+30")],
)
def test_numbers_are_short(value, text):
    assert format_cell(value) == text
