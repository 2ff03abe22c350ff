"""Reading a million rows, beside Polars."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from benchmarks.measure import Options
from inducer.table import read_table

ROWS = 1_000_000
_TOWNS = ["York", "Leeds", "Bath", "Hull", "Newcastle upon Tyne", "Ely", "Milton Keynes"]


def floats() -> pl.DataFrame:
    return pl.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 10)))


def mixed(towns: list[str] = _TOWNS) -> pl.DataFrame:
    random = np.random.default_rng(0)
    numbers = {f"x{n}": random.normal(100, 30, ROWS).round(n % 3 * 2 + 2) for n in range(5)}
    counts = {f"n{n}": random.integers(0, 10 ** (n + 1), ROWS) for n in range(4)}
    words = {f"c{n}": pl.Series(towns).gather(random.integers(0, 2 * n + 1, ROWS) + (n == 0)) for n in range(4)}
    return pl.DataFrame(numbers | counts | words)


def with_ids() -> pl.DataFrame:
    random = np.random.default_rng(1)
    ids = "C-" + pl.Series(random.permutation(ROWS) + ROWS).cast(pl.String)
    times = pl.from_epoch(pl.Series(random.integers(1.5e9, 1.7e9, ROWS))).dt.to_string("%F %T")
    return mixed().with_columns(id=ids, when=times)


def irregular(path: Path) -> None:
    """A title, comments, blank lines, a repeated header, stray quotes and a footer."""
    header, *lines = mixed().write_csv().splitlines(keepends=True)
    for at in range(5000, ROWS, 50_000):
        lines[at] = f"# checked\n\n{header}" + lines[at].replace("York", '"York" Minster', 1)
    path.write_text("".join(["Sales\n\n", header, *lines, "\nSource: the shops\n"]))


CASES: dict[str, Callable[[Path], object]] = {
    "floats": lambda path: floats().write_csv(path),
    "mixed": lambda path: mixed().write_csv(path),
    "ids": lambda path: with_ids().write_csv(path),
    "accents": lambda path: mixed([town.replace("e", "é") for town in _TOWNS]).write_csv(path),
    "quoted": lambda path: mixed().write_csv(path, quote_style="always", line_terminator="\r\n"),
    "irregular": irregular,
}


def run(options: Options) -> None:
    print("\nReading a million rows. Polars refuses the irregular file, so it reads the regular one.\n")
    print("| File | MB | read_table s | polars.read_csv s | Times as long |\n" + "|---" * 5 + "|")
    for name in options.among(CASES):
        with tempfile.TemporaryDirectory() as folder:
            CASES[name](path := Path(folder, "table.csv"))
            theirs = path
            if name == "irregular":
                CASES["mixed"](theirs := Path(folder, "regular.csv"))
            ours, peer = _race(path, theirs)
            print(f"| {name} | {path.stat().st_size / 1e6:.0f} | {ours:.2f} | {peer:.2f} | {ours / peer:.2f} |")


def _race(ours: Path, theirs: Path) -> list[float]:
    """Medians of three alternating turns, after one to warm up."""
    times: list[list[float]] = [[], []]
    for _ in range(4):
        for taken, read, path in zip(times, (read_table, pl.read_csv), (ours, theirs), strict=True):
            start = time.perf_counter()
            table = read(path)
            taken.append(time.perf_counter() - start)
            assert len(table) == ROWS
            del table
    return [median(taken[1:]) for taken in times]
