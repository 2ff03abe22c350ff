"""The work of `inducer predict`, which holds one part of the file at a time."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from inducer.cli import destination, terminal
from inducer.cli.csv_output import cells, write_csv
from inducer.estimators.base import Estimator
from inducer.guarantees.conformal import calibration_of
from inducer.selection.apply import Predictions, predict_table, watch_for
from inducer.selection.findings import Finding
from inducer.table import Table
from inducer.table.notices import condensed
from inducer.table.wording import counted

_MOST_CELLS, _FEWEST_ROWS = 20_000_000, 10_000  # encoded at once; a text column may become a thousand
_FIGURES = re.compile(r"\b[Ll]ines? \d[\d, ]*(and [\d,]+ more)?|[\d,]+ (other )?cells?\b")


@dataclass
class Predicting:
    model: Estimator
    coverage: float | None
    n_rows: int = 0
    findings: list[Finding] = field(default_factory=list)
    told: set[str] = field(default_factory=set)

    def write(self, tables: Iterable[Table], out: Path | None, as_json: bool) -> None:
        parts = self._predictions(tables)
        parts = chain([next(parts)], parts)  # Most faults show before anything has been created.
        document = {}
        if as_json and out is None:
            document["predictions"] = [row for part in parts for row in _json_rows(part)]
        else:
            _write_csv(parts, out)
        if out is not None:
            terminal.notice(f"Wrote {counted(self.n_rows, 'prediction')} to {out}.")
        if as_json:
            terminal.show_json({"rows": self.n_rows, "findings": list(map(asdict, self.findings)), **document})

    def _predictions(self, tables: Iterable[Table]) -> Iterator[Predictions]:
        step = max(_FEWEST_ROWS, _MOST_CELLS // max(1, self.model.schema_.n_features))
        tables, watch = iter(tables), watch_for(self.model)
        with terminal.working("Reading"):
            first = list(islice(tables, 2))
        in_parts = len(first) > 1
        for table in chain(first, tables):
            self._pass_on_notices(table, in_parts)
            for start in range(0, len(table), step):
                with terminal.working(f"Predicting from row {self.n_rows + 1:,}"):
                    rows = table[start : start + step]
                    predictions = predict_table(self.model, rows, self.coverage, watch)
                self._warn_about(predictions)
                self.n_rows += len(rows)
                yield predictions
        self.findings = watch.findings()
        for finding in self.findings:
            terminal.notice(finding.message, finding.kind)

    def _pass_on_notices(self, table: Table, in_parts: bool) -> None:
        """Later parts repeat a notice with other figures, which is then left out."""
        for message in table.notices if in_parts else condensed(table.notices):
            gist = _FIGURES.sub("", message)
            if not in_parts:
                terminal.notice(message)
            elif gist not in self.told:
                terminal.notice(message if gist == message else _scope(table) + message)
                self.told.add(gist)

    def _warn_about(self, predictions: Predictions) -> None:
        what = {"upper": "lower and upper", "label_set": "The label sets"}.get(predictions.columns[-1][0])
        if self.n_rows or not what:
            return
        if (calibration := calibration_of(self.model)) is None:
            terminal.notice(f"{what} are blank: only a model from `inducer fit` or inducer.calibrate knows its errors.")
        elif calibration.caveat:
            terminal.notice(f"{what} are approximate, because {calibration.caveat}.")


def _scope(part: Table) -> str:
    lines = part.origin.lines
    return "" if lines is None else f"In {part.origin.unit}s {lines[0]} to {lines[-1]}, and perhaps later: "


def _write_csv(parts: Iterable[Predictions], out: Path | None) -> None:
    with destination.open_output(out) as stream:
        for number, part in enumerate(parts):
            write_csv(stream, part.columns, header=not number)


def _json_rows(predictions: Predictions) -> Iterator[dict[str, Any]]:
    names = [name for name, _ in predictions.columns]
    rows = zip(*(_json_cells(values) for _, values in predictions.columns), strict=True)
    return (dict(zip(names, row, strict=True)) for row in rows)


def _json_cells(values: Any) -> list[Any]:
    return list(map(list, values)) if isinstance(values[0], tuple) else cells(values)
