"""report.html: one file that needs no network and runs no script."""

import platform
from base64 import b64encode
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from inducer import __version__
from inducer.description import Grid, Listing, format_cell, printable
from inducer.report import figures, guarantees, wording
from inducer.report.columns import columns_grid
from inducer.report.layout import numeric_columns
from inducer.selection.result import Result
from inducer.table import Table, guess_kinds, summarise

_MOST_CLASSES_IN_MATRIX = 30


def render_report(result: Result, table: Table, command: str) -> str:
    """`table` is the one that the job was given, and `command` the line that would repeat the job."""
    page = _environment().get_template("report.html.j2")
    return page.render(
        result=result,
        wording=wording,
        bars=figures.error_bars(result.comparison),
        description=result.model.describe(),
        columns=_columns(result, table),
        guarantees=guarantees,
        curve=result.outlook and b64encode(figures.outlook_plot(result.outlook)).decode(),
        notices=table.notices,
        command=command,
        versions=_versions(),
        **_mistakes(result),
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("inducer.report"),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": format_cell, "numeric_columns": numeric_columns}
    environment.tests["listing"] = lambda section: isinstance(section, Listing)
    return environment


def _mistakes(result: Result) -> dict[str, Any]:
    assessment = result.trial.assessment
    confusion = assessment.confusion
    if confusion is None:
        svg = figures.residual_plot(assessment.outcome, result.calibration.threshold())
        return {"confusion": None, "residuals": b64encode(svg).decode()}
    shades = figures.row_shares(confusion) if len(confusion.labels) <= _MOST_CLASSES_IN_MATRIX else None
    return {"confusion": wording.confusion_grid(confusion, _MOST_CLASSES_IN_MATRIX), "shades": shades}


def _columns(result: Result, table: Table) -> Grid:
    options, schema = result.options, result.model.schema_
    roles = dict.fromkeys(table.columns, "unused") | dict.fromkeys(options.ignore, "ignored")
    roles |= {name: role for role in ("target", "group", "time", "weight") if (name := getattr(options, role))}
    for name in (schema.columns[source].name for source in set(schema.sources.tolist())):
        roles[name] = "input, time" if name == options.time else "input"
    return columns_grid(summarise(guess_kinds(table)), roles)


def _versions() -> str:
    libraries = [f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn")]
    return ", ".join([f"inducer {__version__}", f"Python {platform.python_version()}", *libraries])
