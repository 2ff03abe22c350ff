"""The calculators' answers in words. This imports nothing slow."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, Context
from typing import TYPE_CHECKING, Any

from inducer.table.wording import counted, quoted

if TYPE_CHECKING:
    from inducer.table import Table
    from inducer.theory.samples import SampleSize
    from inducer.theory.shattering import Shattering, VCDimension

_BOUNDS = {"haussler": "Haussler's bound", "agnostic": "the agnostic bound", "vc": "the VC bound"}
_MOST_POINTS = 16


def samples_sentences(answer: "SampleSize", size: int | None, dimension: float | None) -> list[str]:
    source = f"{_BOUNDS[answer.bound]} for " + (_hypotheses(size) if size else f"VC dimension {dimension:,}")
    examples = counted(answer.examples, "example")
    if answer.vacuous:
        return [f"With {examples}, {source} is vacuous: it promises nothing."]
    if answer.bound == "agnostic":
        promise = f"no hypothesis's true error exceeds its training error by more than {_up(answer.epsilon)}"
    else:
        promise = f"every hypothesis that fits them has true error at most {_up(answer.epsilon)}"
    return [f"With {examples}, {promise}, {_unless(answer.delta)}.", f"This is {source}. {answer.assumes}"]


def bound_sentences(document: dict[str, Any]) -> list[str]:
    sentences = []
    if "n" in document:
        tested = f"{counted(document['errors'], 'error')} on {counted(document['n'], 'test example')}"
        bound = _up(document["error_at_most"])
        sentences.append(f"After {tested}, the true error is at most {bound}, {_unless(document['delta'])}.")
    if "holdout_rows" in document:
        sentences.append(
            f"For the bound to lie within {document['precision']:g} of an observed error of {document['error']:.4g}, "
            f"a holdout needs {counted(document['holdout_rows'], 'example')}."
        )
    return [*sentences, document["assumes"]]


def vc_sentences(found: "VCDimension", witness: list[Any] | None, size: int | None) -> list[str]:
    sentences = [f"The VC dimension is {found}. {found.reason}"]
    if size is not None:
        sentences.append(f"The class has {_hypotheses(size)}.")
    if witness and len(witness) <= _MOST_POINTS:
        more = ", and any number more on that parabola" if found.dimension == math.inf else ""
        sentences.append(f"It shatters {', '.join(map(_point, witness))}{more}.")
    elif witness:
        sentences.append(f"--json lists {len(witness):,} points that it shatters.")
    return sentences


def shattering_sentences(shattering: "Shattering", name: str, points: "Table") -> list[str]:
    if shattering.failing is None:
        return [f"The class {name} shatters these {counted(len(points), 'point')}: it gives every labelling of them."]
    rows = zip(shattering.failing, *(points[column] for column in points.columns), strict=True)
    lines = [f"  {'+' if label else '-'} {_point(row)}" for label, *row in rows]
    return [f"The class {name} does not shatter these points. No hypothesis labels them so:", *lines]


def version_space_text(document: dict[str, Any]) -> tuple[str, dict[str, list[str]]]:
    """A headline, and lists under titles."""
    rows = counted(document["rows"], "row")
    if not document["consistent"]:
        lines = [f"{one['place']}, labelled {quoted(one['label'])}" for one in document["conflict"]]
        title = "Rows that conflict: whatever accepts the positive ones accepts the negative one"
        return f"No conjunction fits the {rows}, so the version space is empty.", {title: lines}
    count = "too many to count" if document["count"] is None else _number(document["count"])
    titles = {"S": "Most specific (S)", "G": "Most general (G)", "hypotheses": "All that fit"}
    sections = {
        title: [one.spell(document["attributes"]) for one in document.get(key, [])] for key, title in titles.items()
    }
    headline = f"Conjunctions for {quoted(document['positive'])} that fit the {rows}: {count}"
    return f"{headline} of {_number(document['class_size'])}.", sections | {"Notes": _version_space_notes(document)}


def _version_space_notes(document: dict[str, Any]) -> list[str]:
    find_s, query, promise = document["find_s"], document["best_query"], document["haussler"]
    notes = [f"Find-S made {counted(find_s['mistakes'], 'mistake')}; its bound is {find_s['mistake_bound']:,}."]
    if query:
        row = ", ".join(f"{name} = {value}" for name, value in zip(document["attributes"], query["row"], strict=True))
        notes.append(f"Ask next about {row}: {query['positive']:,} say yes and {query['negative']:,} say no.")
    if promise["vacuous"]:
        notes.append("Haussler's bound is vacuous with so few rows.")
    else:
        error = f"true error at most {_up(promise['epsilon'])}, {_unless(promise['delta'])}"
        notes.append(f"If the rows show every value, all of them have {error}. {promise['assumes']}")
    if found := document.get("exhaustion"):
        verdict = f"{'is' if found['exhausted'] else 'is not'} {found['epsilon']:g}-exhausted"
        notes.append(f"On the population it {verdict}: its worst hypothesis has error {_up(found['worst'])}.")
    return notes


def _unless(delta: float) -> str:
    return f"except with probability {_up(delta)}"


def _up(value: float) -> str:
    """Four digits. Rounding a bound down would overstate it."""
    return f"{float(Context(4, ROUND_CEILING).create_decimal(repr(value))):.4g}"


def _number(size: int) -> str:
    return f"{size:,}" if size < 10**15 else f"2^{math.log2(size):.7g}"


def _hypotheses(size: int) -> str:
    return f"{_number(size)} {'hypothesis' if size == 1 else 'hypotheses'}"


def _point(point: str | Sequence[float]) -> str:
    return quoted(point) if isinstance(point, str) else f"({', '.join(f'{float(value):.15g}' for value in point)})"
