"""Parquet and JSON, through DuckDB, which is never allowed to fetch an extension or to guess what text means."""

import glob
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from inducer.errors import InputError
from inducer.table.assemble import RawTable
from inducer.table.cells import Cells, Numbers, Words
from inducer.table.formats import limits
from inducer.table.formats.contents import Contents
from inducer.table.formats.options import Options
from inducer.table.wording import Origin

_CELLS_PER_BYTE = 25  # A file that holds more has left most of them out.
_CLUTTER = re.compile(r""" ?(in )?file ("[^"]*"|'[^']*')|^[\w ]*Error: |Try .*""")  # in DuckDB's messages
# Each sort of column, with the SQL types that belong to it and the expression that fetches them.
_TYPES = {
    "whole": (r"U?(TINY|SMALL)INT|U?INTEGER|BIGINT", "{}::BIGINT"),
    "real": (r"FLOAT|DOUBLE|DECIMAL\(.*\)", "{}::DOUBLE"),
    "time": (r"DATE|TIMESTAMP[ _A-Z]*", "epoch_us({}) / 1e6"),
    "duration": (r"INTERVAL", "epoch({})"),
    "truth": (r"BOOLEAN", "{}::BOOLEAN"),
    "text": (r".*", "{}::VARCHAR"),
}


class _Output(NamedTuple):
    name: str
    sort: str  # a key of _TYPES
    sql: str

    @staticmethod
    def of(name: str, source: str, sql_type: str) -> "_Output":
        sort = next(sort for sort, (types, _) in _TYPES.items() if re.fullmatch(types, sql_type, re.DOTALL))
        return _Output(name.strip(), sort, _TYPES[sort][1].format(source))


@contextmanager
def connection(file: str) -> Iterator[Any]:
    import duckdb

    config: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    try:
        with duckdb.connect(config=config | {"temp_directory": ""}) as opened:
            yield opened.execute("SET enable_progress_bar = false")
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except (duckdb.Error, UnicodeError, RecursionError) as error:
        cause = _CLUTTER.sub("", str(error).partition("\n")[0])
        raise InputError(f"{file} cannot be read: {cause.strip(' .')[:300]}. Correct it or save it again.") from None


def read_parquet(contents: Contents, options: Options) -> Iterator[RawTable]:
    with contents.on_disk() as path, connection(contents.name) as database:
        source = f"read_parquet({_path_literal(path)}, hive_partitioning = false)"
        described = database.execute(f"DESCRIBE SELECT * FROM {source}").fetchall()
        outputs = [_Output.of(name, f"#{n}", sql_type) for n, (name, sql_type, *_) in enumerate(described, 1)]
        (n_rows,) = database.execute(f"SELECT count(*) FROM {source}").fetchone()
        yield from _fetch(database, outputs, source, n_rows, contents, options)


def read_json(contents: Contents, options: Options) -> Iterator[RawTable]:
    """JSON Lines, or one array of objects. An object within an object gives columns such as address.town."""
    layout = "array" if contents.read(0, 4096).lstrip().startswith(b"[") else "unstructured"
    with contents.on_disk() as path, connection(contents.name) as database:
        source = (
            f"read_json_objects({_path_literal(path)}, format = '{layout}', "
            f"compression = 'uncompressed', hive_partitioning = false, maximum_object_size = {limits.MAX_LINE})"
        )
        leaves, n_rows = _survey(database, source, contents)
        pointers = ", ".join(_literal(_json_pointer(keys)) for keys in leaves)
        cells = f"(SELECT json_extract_string(json, [{pointers}]) AS cells FROM {source})"
        outputs = [_Output.of(".".join(keys), f"cells[{n}]", leaves[keys]) for n, keys in enumerate(leaves, 1)]
        yield from _fetch(database, outputs, cells, n_rows, contents, options)


def _survey(database: Any, source: str, contents: Contents) -> tuple[dict[tuple[str, ...], str], int]:
    """The type at each path of keys that any row has, and the number of rows."""
    question = f"SELECT json_group_structure(json), count(*), bool_and(starts_with(json, '{{')) FROM {source}"
    try:
        structure, n_rows, all_objects = database.execute(question).fetchone()
    except Exception:
        _name_faulty_line(contents)
        raise
    leaves = dict(_leaves(json.loads(structure))) if all_objects else {}
    if not leaves:
        raise InputError(f'{contents.name} is JSON, but not one object such as {{"age": 5}} for each row.')
    return leaves, n_rows


def _json_pointer(keys: Sequence[str]) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def _name_faulty_line(contents: Contents) -> None:
    """DuckDB miscounts lines. A fault in the first may only mean that a row takes several."""
    for number, line in enumerate(contents.lines(), 1):
        try:
            json.loads(line.strip() or "0")
        except ValueError as error:
            if number > 1 or not line.lstrip().startswith(("{", "[")):
                cause = str(error).partition(":")[0].lower()
                raise InputError(f"Line {number} of {contents.name} is not JSON ({cause}). Correct it.") from None
            return


def _leaves(structure: Any, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    for key, inner in structure.items() if isinstance(structure, Mapping) else ():
        if isinstance(inner, Mapping):
            yield from _leaves(inner, (*above, key))
        else:
            yield (*above, key), inner if inner in ("BOOLEAN", "DOUBLE") else "VARCHAR"


def _fetch(
    database: Any, outputs: Sequence[_Output], source: str, n_rows: int, contents: Contents, options: Options
) -> Iterator[RawTable]:
    step = n_rows if options.part_size is None else min(n_rows, max(1, options.part_size // (16 * len(outputs))))
    limits.check_width(len(outputs), contents.name)
    if step * len(outputs) > _CELLS_PER_BYTE * contents.size:
        limits.check_cells(step, len(outputs), contents.name)
    if not n_rows:
        raise InputError(f"{contents.name} has no rows.")
    database.execute(f"SELECT {', '.join(f'{each.sql} AS c{n}' for n, each in enumerate(outputs))} FROM {source}")
    names = [output.name or f"column {n}" for n, output in enumerate(outputs, 1)]
    for first in range(0, n_rows, step):
        arrays = database.fetchnumpy().values() if step == n_rows else _masked(database.fetchmany(step))
        columns = [_cells(array, output.sort) for array, output in zip(arrays, outputs, strict=True)]
        if not len(columns[0]):
            raise InputError(f"{contents.name} is damaged: it has fewer rows than it says. Save or fetch it again.")
        yield RawTable(names, columns, Origin(contents.name, first + 1 + np.arange(len(columns[0])), unit="row"))


def _masked(rows: Sequence[tuple]) -> list[np.ndarray]:
    return [np.ma.array(cells, object, mask=[cell is None for cell in cells]) for cells in zip(*rows, strict=True)]


def _cells(array: np.ndarray, sort: str) -> Cells:
    gaps = np.ma.getmaskarray(array)
    if sort == "text":
        return Words.of(np.where(gaps, "", np.ma.getdata(array)).tolist())
    values = np.ma.filled(array, 0).astype(np.int64 if sort in ("whole", "truth") else np.float64, copy=False)
    if sort == "truth":
        return Words(np.where(gaps, 2, values).astype(np.int32), ["False", "True", ""], categorical=True)
    if sort == "whole" and gaps.any() and not -(2**53) < values.min() <= values.max() < 2**53:  # long ids
        return Words.of(np.where(gaps, "", values.astype(str)).tolist())
    return Numbers(np.where(gaps, np.nan, values) if gaps.any() else values, are_dates=sort == "time")


def _path_literal(path: Path) -> str:
    """DuckDB takes a path for a pattern."""
    return _literal(glob.escape(str(path.absolute())))


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
