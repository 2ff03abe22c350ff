"""Single SQL expressions, and a query that computes them in steps which keep within the engines' limits."""

import math
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence

from inducer.errors import InputError
from inducer.export.values import in_order

MOST_TERMS, MOST_STEPS, MOST_SQLITE_COLUMNS = 1_000_000, 200, 2000
_MANY_TERMS = 100_000
_SMALLER = "Export it to ONNX, or fit a smaller one (--prefer single, or --set max_depth=8)."
_PLAIN = re.compile("[A-Za-z][A-Za-z0-9]*")
_MOST_NESTING = 9  # SQLite's parser, before 3.46, has a stack of 100, and each CASE takes six
_MOST_HEIGHT = 100  # both engines refuse an expression 1,000 high, and DuckDB slows long before
_MOST_REPEATED = 6  # terms in an expression that is written out again and not given a column


class Term:
    """Text with other terms in it. A `kept` term always gets a column, whose name begins like the `label`."""

    __slots__ = ("is_chain", "kept", "label", "operands", "parts")

    def __init__(self, *parts: "str | Term", kept: bool = False, label: str = "", is_chain: bool = False) -> None:
        self.parts, self.kept, self.label, self.is_chain = parts, kept, label, is_chain
        self.operands = [part for part in parts if isinstance(part, Term)]


Cell = str | Term  # a string is a literal


def number(value: float) -> str:
    """A double in every engine: DuckDB takes 0.5 for a decimal, and SQLite can misread fewer than 17 digits."""
    if math.isnan(value):
        return "CAST(NULL AS DOUBLE)"
    text = f"{min(max(value, -1.7976931348623157e308), 1.7976931348623157e308):.17g}"
    return text if "e" in text else f"{text}e0"


def text(word: str) -> str:
    return _quoted(word, "'")


def name(word: str) -> str:
    return _quoted(word, '"')


def _quoted(word: str, mark: str) -> str:
    if "\0" in word:
        raise InputError(f"Cannot export {word!r}: SQL has no way to write a zero byte. Remove it and fit again.")
    return mark + word.replace(mark, mark * 2) + mark


def check_size(n_terms: int) -> None:
    if n_terms > MOST_TERMS:
        raise InputError(f"Cannot export this model to SQL: it needs over {MOST_TERMS:,} terms. {_SMALLER}")
    if n_terms > _MANY_TERMS:
        message = f"The query has {n_terms:,} terms, and a database may take minutes to prepare it. {_SMALLER}"
        warnings.warn(message, stacklevel=4)


def query(results: Sequence[tuple[str, Term]], table: str) -> str:
    """A SELECT of the named results. Terms that read the table call it `given`, and are `kept`."""
    plan = _Plan([term for _, term in results])
    steps, source = [], f"{table} AS given"
    for step, columns in enumerate(plan.steps(), 1):
        steps.append(f"inducer_step_{step} AS MATERIALIZED (SELECT\n{_listed(columns)}\nFROM {source})")
        source = f"inducer_step_{step}"
    last = _listed([f"{plan.spelt[term]} AS {name(label)}" for label, term in results])
    return ("WITH " + ",\n".join(steps) + "\n") * bool(steps) + f"SELECT\n{last}\nFROM {source}\n"


def _listed(columns: list[str]) -> str:
    return ",\n".join(f"  {column}" for column in columns)


class _Plan:
    """A term gets a column, in the first step that can compute it, if it is used again or would nest too deeply."""

    def __init__(self, results: list[Term]) -> None:
        terms = in_order(results)
        uses = Counter([*results, *(operand for term in terms for operand in term.operands)])
        self.spelt: dict[Term, str] = {}
        self._made: dict[int, list[tuple[Term, str]]] = defaultdict(list)
        after: dict[Term, int] = {}  # the last step that it needs
        shapes: dict[Term, tuple[int, int, int]] = {}  # nesting, height and size
        for term in terms:
            spelt = "".join([part if isinstance(part, str) else self.spelt[part] for part in term.parts])
            after[term] = max([after[operand] for operand in term.operands], default=0)
            nesting, height, size = shapes[term] = _shape(term, [shapes[operand] for operand in term.operands])
            repeated = uses[term] > 1 and (size > _MOST_REPEATED or len(spelt) > 200)
            if term.kept or repeated or nesting >= _MOST_NESTING or height >= _MOST_HEIGHT:
                after[term], shapes[term] = after[term] + 1, (0, 0, 0)
                self._made[after[term]].append((term, spelt))
                spelt = f"{'_'.join(_PLAIN.findall(term.label))[:24] or 'v'}_{len(self.spelt)}"
            self.spelt[term] = spelt
        self._last_use = self._last_uses(terms, results)

    def steps(self) -> list[list[str]]:
        """Each step's columns: those that it passes on, and those that it computes."""
        if len(self._made) > MOST_STEPS:
            raise InputError(f"Cannot export this model to SQL: it needs over {MOST_STEPS} steps. {_SMALLER}")
        steps: list[list[str]] = []
        held: list[Term] = []
        widest = 0
        for step in range(1, len(self._made) + 1):
            held = [term for term in held if self._last_use[term] > step]
            steps.append([", ".join(self.spelt[term] for term in held)] * bool(held))
            steps[-1] += [f"{spelt} AS {self.spelt[term]}" for term, spelt in self._made[step]]
            held += [term for term, _ in self._made[step]]
            widest = max(widest, len(held))
        if widest > MOST_SQLITE_COLUMNS:
            message = f"The query has steps of over {MOST_SQLITE_COLUMNS:,} columns. DuckDB runs it; SQLite cannot."
            warnings.warn(message, stacklevel=5)
        return steps

    def _last_uses(self, terms: list[Term], results: list[Term]) -> dict[Term, int]:
        made_in = {term: step for step, made in self._made.items() for term, _ in made}
        last = dict.fromkeys(results, len(self._made) + 1)
        for term in reversed(terms):
            step = made_in.get(term) or last[term]
            for operand in term.operands:
                last[operand] = max(last.get(operand, 0), step)
        return last


def _shape(term: Term, below: list[tuple[int, int, int]]) -> tuple[int, int, int]:
    nestings, heights, sizes = zip((0, 0, 0), *below, strict=True)
    return max(nestings) + 1, max(heights) + (len(below) if term.is_chain else 3), sum(sizes) + 1
