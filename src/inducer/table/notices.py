"""Sentences that own up to each decision about a column's meaning."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from inducer.errors import InputError
from inducer.table import dates, numerals
from inducer.table.cells import Words
from inducer.table.series import Series
from inducer.table.spelling import PARSERS, Reading, best_reading, never_values
from inducer.table.wording import Origin, counted, listed, quoted, type_option

STYLE_NAMES = {"point": "a decimal point", "comma": "a decimal comma", "dmy": "the day first", "mdy": "the month first"}
_READ_AS_MISSING = re.compile(r"""Column ('.*?'|".*?"): (['"].*) read as missing in ([\d,]+) cells?\.""")
_MOST_NAMED = 5


def column_notices(name: str, series: Series, origin: Origin) -> list[str]:
    cells, reading = series.cells, series.reading
    if not isinstance(cells, Words) or cells.declared:
        return []
    if reading is None:
        found = [*_missing(cells, never_values(cells)), *_merged(name, series)]
        if not (series.declared or cells.categorical):
            found += _why_not_numbers(name, cells, origin)
    else:
        found = [
            *_missing(cells, np.isnan(reading.values) & ~reading.strays),
            *_strays(name, series, cells, reading, origin),
            *_ambiguity(name, cells, reading),
            *_signs(cells, reading),
        ]
    return [about(name, sentence) for sentence in found]


def about(name: str, sentence: str = "") -> str:
    return f"Column {quoted(name)}: {sentence}"


def read_as_missing(words: Sequence[str], total: int) -> str:
    return f"{listed(sorted(words))} read as missing in {counted(total, 'cell')}."


def condensed(notices: Sequence[str]) -> list[str]:
    """For people to read: columns that spell "missing" alike share one sentence, which stands last."""
    others, by_spelling = [], dict[str, list[re.Match[str]]]()
    for notice in notices:
        if found := _READ_AS_MISSING.fullmatch(notice):
            by_spelling.setdefault(found[2], []).append(found)
        else:
            others.append(notice)
    return others + [_together(group) if len(group) > 1 else group[0][0] for group in by_spelling.values()]


def _together(group: list[re.Match[str]]) -> str:
    total, names = sum(int(found[3].replace(",", "")) for found in group), [found[1] for found in group]
    more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    return f"Columns {', '.join(names[:_MOST_NAMED])}{more}: {group[0][2]} read as missing in {total:,} cells."


def _missing(cells: Words, missing: np.ndarray) -> Iterator[str]:
    codes = [code for code in np.flatnonzero(missing) if cells.words[code]]
    if codes and (total := int(cells.counts()[codes].sum())):
        yield read_as_missing([cells.words[code] for code in codes], total)


def _merged(name: str, series: Series) -> Iterator[str]:
    if series.merged:
        rare, common = next(iter(series.merged.items()))
        yield (
            f"{counted(len(series.merged), 'spelling')} merged for differing in case, spaces or a final dot, such as "
            f"{quoted(rare)} into {quoted(common)}. To keep them apart, use {type_option(name, 'category')}."
        )


def _strays(name: str, series: Series, cells: Words, reading: Reading, origin: Origin) -> Iterator[str]:
    row = cells.first_row(reading.strays)
    if row is None:
        return
    fault = f"{quoted(cells.word_at(row))} at {origin.place(row)} is not a {reading.kind}"
    if np.isnan(reading.values).all():
        raise InputError(f"Column {quoted(name)} cannot be read as {reading.kind}s: {fault}, nor is any other cell.")
    total = int(cells.counts()[reading.strays].sum())
    others = f", like {counted(total - 1, 'other cell')}" if total > 1 else ""
    way_out = "" if series.declared else f" Correct it, or use {type_option(name, 'category')}."
    yield f"{fault} and is read as missing{others}.{way_out}"


def _why_not_numbers(name: str, cells: Words, origin: Origin) -> Iterator[str]:
    reading = best_reading(cells.words)
    if reading is None or 2 * cells.counts()[~np.isnan(reading.values)].sum() <= len(cells):
        return
    if (row := cells.first_row(reading.strays)) is not None:
        cause = f"{quoted(cells.word_at(row))} at {origin.place(row)} is not one"
    else:
        cause = f"{numerals.zero_padded(cells.words)!r} has a leading zero, as codes do"
    yield f"not read as {reading.kind}s, because {cause}. To insist, use {type_option(name, reading.kind)}."


def _ambiguity(name: str, cells: Words, reading: Reading) -> Iterator[str]:
    parser = PARSERS[reading.kind]
    (other,) = set(parser.STYLES) - {reading.style}
    # Nobody needs telling that 1.234 has a decimal point.
    signs = "/-" if reading.kind == "date" else "," if reading.style == "point" else ",."
    if (reading.settled and not reading.borrowed) or not any(sign in "".join(cells.words) for sign in signs):
        return
    alternative = parser.parse([word or "0" for word in cells.words], other)
    differs = (alternative < reading.values) | (alternative > reading.values)
    if differs.any():
        why = "like other columns" if reading.borrowed else "unless a model trained on this column knows better"
        yield (
            f"{quoted(cells.words[differs.argmax()])} can be read two ways and is taken to have "
            f"{STYLE_NAMES[reading.style]}, {why}. "
            f"For {STYLE_NAMES[other]}, use {type_option(name, f'{reading.kind}:{other}')}."
        )


def _signs(cells: Words, reading: Reading) -> Iterator[str]:
    if reading.kind == "date":
        if word := next(filter(dates.SERIAL.fullmatch, cells.words), None):
            yield f"{quoted(word)} is read as a spreadsheet's date, {dates.spell(dates.parse_one(word))}."
        return
    words = list(compress(cells.words, np.isfinite(reading.values).tolist()))
    also = b"," if reading.style == "comma" else b""
    if not numerals.is_plain(words, also):
        word = next(word for word in words if not numerals.is_plain([word], also))
        yield f"values such as {quoted(word)} are read as {numerals.spell(numerals.parse_one(word, reading.style))}."
