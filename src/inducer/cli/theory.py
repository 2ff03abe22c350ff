"""`inducer theory`: the calculators."""

import math
import re
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from inducer.cli import terminal
from inducer.cli.arguments import Header, Json
from inducer.cli.reading import Reading
from inducer.cli.version_space import version_space
from inducer.errors import InputError

if TYPE_CHECKING:
    from inducer.theory.samples import SampleBound

_NAMES = "thresholds, intervals, boxes, half-spaces, circles, convex-polygons, conjunctions or boolean-functions"
_POWER = re.compile(r"(\d{1,4000}(?:\.\d{1,20})?)(?:(\^|\*\*|e\+?)(\d{1,9}))?")
_MOST_BITS = 2**21
_DELTA = 0.05

_Dimensions = Annotated[int | None, Option(metavar="N", help="The class's coordinates or attributes. Default: 2.")]
_Delta = Annotated[float | None, Option(metavar="D", help="The chance that the promise fails. Default: 0.05.")]
_Examples = Annotated[int | None, Option("--examples", "-n", metavar="N", help="The number of examples.")]

theory = Typer(rich_markup_mode=None, help="How many rows are needed, and how wrong can a model be?")


@theory.command()
def samples(
    hypotheses: Annotated[str | None, Option(metavar="N", help="A finite class's size: 973, 1e6, 2^2000.")] = None,
    vc_dimension: Annotated[int | None, Option("--vc-dimension", "--vc", metavar="N", help="Or its dimension.")] = None,
    name: Annotated[str | None, Option("--class", metavar="NAME", help=f"Or one of {_NAMES}.")] = None,
    dimensions: _Dimensions = None,
    epsilon: Annotated[float | None, Option(metavar="E", help="The error to be promised.")] = None,
    delta: _Delta = None,
    examples: _Examples = None,
    agnostic: Annotated[bool, Option("--agnostic", help="Do not assume that any hypothesis is right.")] = False,
    as_json: Json = False,
) -> None:
    """Solve a sample bound for the examples, epsilon or delta."""
    from inducer.report import theory as wording

    if examples is None and epsilon is None:
        raise InputError("Give --epsilon to find the examples, --examples to find epsilon, or both to find delta.")
    if delta is None and None in (examples, epsilon):
        delta = _DELTA
    size, dimension = _capacity(hypotheses, vc_dimension, name, dimensions)
    answer = _sample_bound(size, dimension, agnostic).solve(examples, epsilon, delta)
    document = asdict(answer) | _capacity_json(size, dimension)
    _show(document, wording.samples_sentences(answer, size, dimension), as_json)


@theory.command()
def bound(
    errors: Annotated[int | None, Option(metavar="N", help="How many test examples the model got wrong.")] = None,
    examples: _Examples = None,
    delta: _Delta = None,
    precision: Annotated[float | None, Option(metavar="P", help="Size a holdout to bound the error within P.")] = None,
    as_json: Json = False,
) -> None:
    """Bound the true error from a holdout's, or size a holdout."""
    from inducer.report import theory as wording
    from inducer.theory import holdout_bound, holdout_size
    from inducer.theory.bounds import HOLDOUT_ASSUMES

    if (errors is None) != (examples is None) or (examples is None and precision is None):
        raise InputError("Give --errors and --examples for a bound, or --precision for the size of a holdout.")
    delta, rate = _DELTA if delta is None else delta, 0.5  # An unknown error is hardest to measure near a half.
    document: dict[str, Any] = {"confidence": 1 - delta, "delta": delta, "assumes": HOLDOUT_ASSUMES}
    if errors is not None and examples is not None:
        document |= {"error_at_most": holdout_bound(errors, examples, delta), "errors": errors, "n": examples}
        rate = errors / examples
    if precision is not None:
        document |= {"precision": precision, "error": rate, "holdout_rows": holdout_size(rate, precision, delta)}
    _show(document, wording.bound_sentences(document), as_json)


@theory.command()
def vc(
    name: Annotated[str, Argument(metavar="CLASS", help=f"One of {_NAMES}; or finite, with --table.")],
    dimensions: _Dimensions = None,
    points: Annotated[Path | None, Option(metavar="FILE", help="Check whether these rows are shattered.")] = None,
    table: Annotated[Path | None, Option(metavar="FILE", help="Answers: a row a hypothesis, a column a point.")] = None,
    header: Header = None,
    as_json: Json = False,
) -> None:
    """Give a VC dimension, or try to shatter points."""
    from inducer.report import theory as wording
    from inducer.theory import shatters, vc_dimension
    from inducer.theory.classes import named_class

    if (name == "finite") != (table is not None) or (table and points):
        raise InputError("The class finite is given by --table FILE, and the others take --points FILE or no file.")
    if points is not None:
        rows = Reading(header=header).whole(points)
        shattering = shatters(named_class(name, rows.shape[1] if dimensions is None else dimensions), rows)
        _show(asdict(shattering), wording.shattering_sentences(shattering, name, rows), as_json)
        return
    if table is not None:
        answers = Reading(header=header).whole(table)
        found, size = vc_dimension(answers), None
        witness = [answers.columns[column] for column in found.witness or []]
    else:
        kind = named_class(name, dimensions)
        found, size = vc_dimension(kind), kind.size
        witness = found.witness  # type: ignore[assignment]
    document = _capacity_json(size, found.dimension) | {"exact": found.exact, "witness": witness}
    _show(document | {"unbounded": found.dimension == math.inf}, wording.vc_sentences(found, witness, size), as_json)


theory.command("version-space")(version_space)


def _show(document: dict[str, Any], sentences: list[str], as_json: bool) -> None:
    if as_json:
        terminal.show_json(document)
        return
    for sentence in sentences:
        terminal.say(sentence)


def _capacity(
    hypotheses: str | None, vc_dimension: int | None, name: str | None, dimensions: int | None
) -> tuple[int | None, float | None]:
    """The class's size and VC dimension, where they are known."""
    from inducer.theory.classes import named_class

    if sum(given is not None for given in (hypotheses, vc_dimension, name)) != 1:
        raise InputError("Describe the class with exactly one of --hypotheses, --vc-dimension and --class.")
    if name is not None:
        kind = named_class(name, dimensions)
        return kind.size, kind.vc_dimension
    if dimensions is not None:
        raise InputError("--dimensions belongs to a named --class. Drop it, or name the class.")
    return None if hypotheses is None else _parse_size(hypotheses), vc_dimension


def _sample_bound(size: int | None, dimension: float | None, agnostic: bool) -> "SampleBound":
    from inducer.theory import AgnosticBound, HausslerBound, VCBound

    if size is not None:
        return (AgnosticBound if agnostic else HausslerBound)(size)
    if agnostic:
        raise InputError("--agnostic needs a finite class. Give --hypotheses, or drop --agnostic.")
    return VCBound(dimension or 0)


def _parse_size(text: str) -> int:
    match = _POWER.fullmatch(re.sub(r"[\s,_]", "", text.lower()))
    if match:
        number, form, exponent = Fraction(match[1]), match[2] or "^", int(match[3] or 1)
        factor, base = (number, Fraction(10)) if form.startswith("e") else (Fraction(1), number)
        if exponent * base.numerator.bit_length() > 2 * _MOST_BITS:
            raise InputError(f"--hypotheses is too large to work with: the limit is about 2^{_MOST_BITS:,}.")
        if (size := factor * base**exponent).denominator == 1 and size >= 1:
            return size.numerator
    raise InputError(f"--hypotheses takes a whole number from 1, such as 973, 1e6 or 2^2000; got {text[:60]!r}.")


def _capacity_json(size: int | None, dimension: float | None) -> dict[str, Any]:
    """A size is given as its logarithm, since few JSON readers hold 2^2000."""
    return {"log2_hypotheses": size and math.log2(size), "vc_dimension": None if dimension == math.inf else dimension}
