"""What the `inducer net` commands share: reading a network and its evidence, and writing rows."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from inducer.cli import destination, terminal
from inducer.cli.csv_output import cells, write_csv
from inducer.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from inducer.bayesnet import BayesianNetwork

Network = Annotated[Path, Argument(metavar="NETWORK", help="A BIF, XMLBIF, Hugin .net or UAI file; may be gzipped.")]
Given = Annotated[
    list[str] | None, Option("--evidence", "--given", "-e", metavar="VAR=STATE", help="What is observed. Repeatable.")
]
EvidenceFile = Annotated[Path | None, Option(metavar="FILE", help="What is observed, as a UAI evidence file.")]
Normalise = Annotated[bool, Option("--normalise", "--normalize", help="Rescale rows that do not sum to 1.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="Fixes the random draws.")]


def load(path: Path, normalise: bool) -> "BayesianNetwork":
    from inducer.bayesnet import read_network

    with terminal.working(f"Reading {path}"):
        return read_network(path, normalise=normalise)


def evidence_from(model: "BayesianNetwork", given: list[str] | None, file: Path | None) -> dict[str, str]:
    """With the variables and states spelt as in the network."""
    from inducer.bayesnet import read_evidence

    names = model.naming
    pairs = [*(read_evidence(file, model) if file else {}).items(), *(_pair(text, model) for text in given or [])]
    return names.evidence(names.case_of(pairs))


def write_table(columns: list[tuple[str, "np.ndarray"]], out: Path | None, as_json: bool) -> None:
    from inducer.table.wording import counted

    n_rows = len(columns[0][1])
    if out is not None or not as_json:
        with destination.open_output(out) as stream:
            write_csv(stream, columns)
    if out is not None:
        terminal.notice(f"Wrote {counted(n_rows, 'row')} to {out}.")
    if as_json:
        found = {"file": str(out)} if out else {"columns": {name: cells(values) for name, values in columns}}
        terminal.show_json({"rows": n_rows, **found})


def _pair(text: str, model: "BayesianNetwork") -> tuple[str, str]:
    """A name or a state may itself hold an equals sign, as in CO2Report=>=7.5."""
    from inducer.table.wording import quoted

    splits = [(text[: sign.start()].strip(), text[sign.end() :].strip()) for sign in re.finditer("=", text)]
    if not (splits := [pair for pair in splits if all(pair)]):
        raise InputError(f"--evidence takes VAR=STATE, but got {quoted(text)}. For a file, use --evidence-file.")
    return next((pair for pair in splits if pair[0] in model.variables), splits[0])
