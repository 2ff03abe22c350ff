"""A program as one SELECT that DuckDB and SQLite both run."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from inducer.export.features import spellings
from inducer.export.program import Program
from inducer.export.sql_terms import Cell, Term, check_size, name, number, query, text
from inducer.export.trees import Fork, ForkedTree
from inducer.export.values import Value, in_order
from inducer.table.columns import Column
from inducer.table.spelling import NEVER_NUMBERS

_ZERO, _ONE = number(0), number(1)
_LONGEST_SUM = 32
_MOST_LISTED = 5  # DuckDB turns each longer IN into a join
# A number stands for that operand.
_CELL_BY_CELL: dict[str, tuple[str | int, ...]] = {
    "add": ("(", 0, " + ", 1, ")"),
    "subtract": ("(", 0, " - ", 1, ")"),
    "multiply": ("(", 0, " * ", 1, ")"),
    "divide": ("(", 0, " / ", 1, ")"),
    "above": ("(", 0, " > ", 1, ")"),
    "at_least": ("(", 0, " >= ", 1, ")"),
    "equal": ("(", 0, " = ", 1, ")"),
    "is_gap": ("(", 0, " IS NULL)"),
    "where": ("CASE WHEN ", 0, " THEN ", 1, " ELSE ", 2, " END"),
    "larger": ("CASE WHEN ", 0, " > ", 1, " THEN ", 0, " ELSE ", 1, " END"),
    "smaller": ("CASE WHEN ", 0, " < ", 1, " THEN ", 0, " ELSE ", 1, " END"),
    "power": ("POWER(", 0, ", ", 1, ")"),
    "exp": ("EXP(", 0, ")"),
    "log": ("LN(", 0, ")"),
    "sqrt": ("SQRT(", 0, ")"),
    "floor": ("FLOOR(", 0, ")"),
}


def write_sql(program: Program, table: str, keep: Sequence[str]) -> str:
    values = in_order([value for value in (program.outputs, program.choice) if value is not None])
    check_size(sum(map(_count_terms, values)))
    writer = _Writer(values)
    outputs = writer.cells[program.outputs]
    if program.choice is None:
        names = ["prediction"] if len(outputs) == 1 else [f"prediction_{at}" for at in range(len(outputs))]
    else:
        names = ["prediction", *(f"p_{label}" for label in program.classes)]
        outputs = [_pick(writer.cells[program.choice][0], list(map(_label, program.classes))), *outputs]
    kept = [(column, Term(f"given.{name(column)}", kept=True)) for column in keep]
    results = [*kept, *zip(names, writer.guarded(outputs), strict=True)]
    return query(results, ".".join(map(name, table.split("."))))


def _count_terms(value: Value) -> int:
    if value.operation == "trees":
        return sum(len(tree.forks) * min(tree.answers.shape[1], 4) for tree in value.detail)
    if value.operation in ("product", "look_up"):
        return int(np.count_nonzero(value.detail))
    return value.width * (value.operation not in ("take", "join", "constant"))


def _label(label: Any) -> str:
    return str(label) if isinstance(label, int | float) else text(str(label))


class _Writer:
    """Each value as a list of its cells."""

    def __init__(self, values: list[Value]) -> None:
        self.cells: dict[Value, list[Cell]] = {}
        self._faults: dict[str, Cell] = {}
        for value in values:
            operands = [self.cells[operand] for operand in value.operands]
            if value.operation in _CELL_BY_CELL:
                lines = zip(*(cells * (value.width // len(cells)) for cells in operands), strict=True)
                self.cells[value] = [_apply(value.operation, *line) for line in lines]
            else:
                self.cells[value] = getattr(self, f"_{value.operation}")(value.detail, *operands)

    def guarded(self, outputs: list[Cell]) -> list[Term]:
        """NULL for a row with a cell that cannot be read, which SQLite would take for some number."""
        if not self._faults:
            return [Term(cell) for cell in outputs]
        faults = Term(_sum(list(self._faults.values())), kept=True)
        return [Term("CASE WHEN ", faults, " = 0 THEN ", cell, " END") for cell in outputs]

    def _constant(self, line: np.ndarray) -> list[Cell]:
        return list(map(number, line.tolist()))

    def _number(self, column: Column) -> list[Cell]:
        word, cell = _spelling(column), f"given.{name(column.name)}"
        readable = Term("TRIM(", word, ", '0123456789.eE+-') = '' AND TRIM(", word, ", '.eE+-') <> ''")
        return [self._read(column, word, readable, Term("CAST(", Term(cell, kept=True), " AS DOUBLE)"))]

    def _date(self, column: Column) -> list[Cell]:
        word = _spelling(column)
        shape = Term(word, " LIKE '____-__-__' OR ", word, " LIKE '____-__-_____:__%'")
        tail = Term("SUBSTR(", word, ", 17)")
        in_utc = Term("TRIM(SUBSTR(", word, ", 1, 16), '0123456789-:T ') || TRIM(", tail, ", '0123456789:.Z') = ''")
        readable = Term("(", shape, ") AND ", in_utc, kept=True)
        return [self._read(column, word, readable, _seconds(Term("CASE WHEN ", readable, " THEN ", word, " END")))]

    def _read(self, column: Column, word: Term, readable: Term, reading: Term) -> Term:
        gaps = text("|".join(["", *sorted({*NEVER_NUMBERS, "-nan", *column.strays}), ""]))
        blank = Term(word, f" IS NULL OR INSTR({gaps}, '|' || ", word, " || '|') > 0")
        if not column.blank:
            self._faults[column.name] = Term("CASE WHEN ", readable, " OR ", blank, " THEN 0 ELSE 1 END")
        return Term("CASE WHEN ", readable, " THEN ", reading, " END", kept=True, label=column.name)

    def _category(self, column: Column) -> list[Cell]:
        ways = "".join(f" WHEN {text(word)} THEN {slot}" for word, slot in spellings(column).items())
        word = Term("COALESCE(", _spelling(column), ", '')", kept=True)
        return [Term("CASE ", word, f"{ways} ELSE {len(column.levels) + 1} END", kept=True, label=column.name)]

    def _take(self, columns: np.ndarray, cells: list[Cell]) -> list[Cell]:
        return [cells[at] for at in columns.tolist()]

    def _join(self, _: None, *parts: list[Cell]) -> list[Cell]:
        return [cell for cells in parts for cell in cells]

    def _product(self, matrix: np.ndarray, cells: list[Cell]) -> list[Cell]:
        return [
            _sum([_apply("multiply", cells[at], number(line[at])) for at in np.flatnonzero(line)]) for line in matrix.T
        ]

    def _look_up(self, table: np.ndarray, places: list[Cell]) -> list[Cell]:
        return [_pick(places[0], list(map(number, line))) for line in table.T.tolist()]

    def _max(self, _: None, cells: list[Cell]) -> list[Cell]:
        while len(cells) > 1:
            pairs = zip(cells[::2], cells[1::2], strict=False)
            cells = [*(_apply("larger", *pair) for pair in pairs), *cells[len(cells) // 2 * 2 :]]
        return cells

    def _argmax(self, _: None, cells: list[Cell]) -> list[Cell]:
        ways = (part for at, cell in enumerate(cells) for part in (" WHEN ", cell, f" THEN {at}"))
        return [Term("CASE ", Term(self._max(None, cells)[0], kept=True), *ways, " END", kept=True)]

    def _trees(self, trees: list[ForkedTree], cells: list[Cell]) -> list[Cell]:
        sums: dict[int, list[Cell]] = {}
        columns = [cell if isinstance(cell, Term) and cell.kept else Term(cell, kept=True) for cell in cells]
        for forks, answers, first in trees:
            for output, line in enumerate(answers.T.tolist(), first):
                sums.setdefault(output, []).append(_cases(forks, line, columns))
        return [_sum(sums[output]) for output in sorted(sums)]


def _apply(operation: str, *cells: Cell) -> Cell:
    if cells[-1] == {"add": _ZERO, "subtract": _ZERO, "multiply": _ONE, "divide": _ONE}.get(operation):
        return cells[0]
    return Term(*(part if isinstance(part, str) else cells[part] for part in _CELL_BY_CELL[operation]))


def _sum(cells: list[Cell]) -> Cell:
    """From first to last, so that it rounds as `predict` does."""
    result, *rest = [cell for cell in cells if cell != _ZERO] or [_ZERO]
    for start in range(0, len(rest), _LONGEST_SUM):
        added = (part for cell in rest[start : start + _LONGEST_SUM] for part in (" + ", cell))
        result = Term("(", result, *added, ")", is_chain=True)
    return result


def _pick(place: Cell, literals: list[str]) -> Cell:
    ways = "".join(f" WHEN {at} THEN {literal}" for at, literal in enumerate(literals) if literal != literals[-1])
    return Term("CASE ", place, f"{ways} ELSE {literals[-1]} END") if ways else literals[-1]


def _cases(forks: list[Fork], answers: list[float], columns: list[Term]) -> Cell:
    """The side that nests more deeply goes on in the same CASE, so nesting grows as the logarithm of the size."""
    chains: dict[int, tuple[int, list[Cell]]] = {}  # each one's nesting, and its parts from last to first

    def chain(way: int) -> tuple[int, list[Cell]]:
        return (0, [number(answers[~way])]) if way < 0 else chains[way]

    for at, fork in reversed(list(enumerate(forks))):
        sides = chain(fork.no), chain(fork.yes)
        inner_is_yes = sides[1][0] <= sides[0][0]
        (nesting, parts), (inner_nesting, inner) = sides if inner_is_yes else sides[::-1]
        if parts != inner:
            parts += [" ELSE "] * (not nesting)
            parts += [_closed(inner), " THEN ", *_condition(fork, inner_is_yes, columns[fork.column])[::-1], " WHEN "]
            nesting = max(nesting, inner_nesting + 1)
        chains[at] = nesting, parts
    return _closed(chains[0][1])


def _closed(parts: list[Cell]) -> Cell:
    return parts[0] if len(parts) == 1 else Term("CASE", *reversed(parts), " END")


def _condition(fork: Fork, yes: bool, cell: Term) -> list[Cell]:
    if not fork.slots:
        test: list[Cell] = [cell, f" {'<=' if yes else '>'} {number(fork.cut)}"]
        return [*test, " OR ", cell, " IS NULL"] if fork.gap_is_yes == yes else test
    if len(fork.slots) <= _MOST_LISTED:
        return [cell, f" {'IN' if yes else 'NOT IN'} ({', '.join(map(str, fork.slots))})"]
    marks = np.full(max(fork.slots) + 1, "0")
    marks[list(fork.slots)] = "1"
    return [f"SUBSTR('{''.join(marks)}', CAST(", cell, f" AS INTEGER) + 1, 1) {'=' if yes else '<>'} '1'"]


def _spelling(column: Column) -> Term:
    return Term(f"TRIM(CAST(given.{name(column.name)} AS TEXT))", kept=not column.levels)


def _seconds(word: Term) -> Term:
    """From ISO 8601, without the date functions, in which engines differ (Hinnant's days_from_civil)."""

    def field(start: int, length: int = 2) -> Term:
        return Term("CAST('0' || TRIM(SUBSTR(", word, f", {start}, {length}), 'Z') AS DOUBLE)", kept=True)

    early = Term("CASE WHEN ", month := field(6), " <= 2 THEN 1 ELSE 0 END")
    year = Term(field(1, 4), " - ", early, kept=True)
    leaps = Term("FLOOR(", year, " / 4) - FLOOR(", year, " / 100) + FLOOR(", year, " / 400)")
    of_year = Term("FLOOR((153 * (", month, " + 12 * ", early, " - 3) + 2) / 5) + ", field(9))
    days = Term("(365 * ", year, " + ", leaps, " + ", of_year, " - 719469)")
    whole = Term("(", days, " * 86400 + ", field(12), " * 3600 + ", field(15), " * 60)")
    return Term("(", whole, " * 1e6 + ROUND(", field(18, 9), " * 1e6)) / 1e6")
