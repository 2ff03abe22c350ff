"""`inducer net`: Bayesian networks."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from inducer.cli import destination, terminal
from inducer.cli.arguments import Data, Ignore, Json, OutFile
from inducer.cli.groups import with_groups
from inducer.cli.net_files import EvidenceFile, Given, Network, Normalise, Seed, evidence_from, load, write_table
from inducer.cli.net_query import query
from inducer.cli.reading import Reading
from inducer.errors import InputError

if TYPE_CHECKING:
    from inducer.bayesnet import BayesianNetwork

_FORMATS = "bif, xmlbif, net or uai; or a drawing: dot or svg"
_To = Annotated[str | None, Option(metavar="FORMAT", help=f"{_FORMATS}. Default: by the file's ending.")]
_Structure = Annotated[str | None, Option(metavar="NAME", help="hill_climb (default), chow_liu, tan or naive.")]
_Alpha = Annotated[float, Option(metavar="A", help="The prior's weight, in cases. 0 is maximum likelihood.")]
_Prior = Annotated[str, Option(metavar="NAME", help="bdeu spreads alpha over a table; uniform adds it to each count.")]

net = Typer(rich_markup_mode=None, help="Query, sample, learn and convert Bayesian networks.")
net.command()(query)


@net.command()
def sample(
    network: Network,
    rows: Annotated[int, Option("--rows", "--samples", "-n", metavar="N", min=1, help="How many cases.")] = 1000,
    given: Given = None,
    evidence_file: EvidenceFile = None,
    seed: Seed = 0,
    out: OutFile = None,
    normalise: Normalise = False,
    as_json: Json = False,
) -> None:
    """Draw cases from a network, as CSV."""
    destination.check_file(out, [network, evidence_file or network])
    model = load(network, normalise)
    cases = model.sample(rows, seed, evidence=evidence_from(model, given, evidence_file))
    write_table([(name, cases[name]) for name in cases.columns], out, as_json)


@net.command()
@with_groups
def learn(
    data: Data,
    out: OutFile = None,
    to: _To = None,
    structure: _Structure = None,
    network: Annotated[Path | None, Option(metavar="FILE", help="Keep this network's arcs and states.")] = None,
    target: Annotated[str | None, Option(metavar="COL", help="The class: a parent of every variable.")] = None,
    score: Annotated[str, Option(metavar="NAME", help="What hill climbing maximises: bic or bdeu.")] = "bic",
    max_parents: Annotated[int, Option(metavar="N", help="The limit for hill climbing.")] = 4,
    alpha: _Alpha = 1.0,
    prior: _Prior = "bdeu",
    bins: Annotated[int, Option(metavar="N", min=2, help="Ranges for a column of over 20 different numbers.")] = 5,
    ignore: Ignore = None,
    seed: Seed = 0,
    *,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Learn a network from a table of cases, which may have blanks."""
    from inducer.bayesnet import learn_network, learn_tables
    from inducer.table import guess_kinds

    format = _check_destination(out, to or (None if out else "bif"), [data, network or data])
    if network is not None and (structure or target):
        raise InputError("--network gives the arcs, so drop --structure and --target, or drop --network.")
    given = None if network is None else load(network, False)
    names = given.variables if given else [target] if target else []
    table = reading.whole(data, names).drop(*ignore or [])
    common: dict[str, Any] = {"alpha": alpha, "prior": prior, "sample_weight": table.weights, "random_state": seed}
    with terminal.working("Learning"):
        if given is not None:
            model = learn_tables(given, table, **common)
        else:
            search = (structure or "hill_climb").replace("-", "_")
            common |= {"target": target, "score": score, "max_parents": max_parents, "n_bins": bins}
            model = learn_network(guess_kinds(table), search, **common)
    _deliver(model, out, format, as_json, {"rows": len(table)})


@net.command()
def convert(
    network: Network,
    file: Annotated[Path | None, Argument(metavar="[FILE]", help="Where to write; the same as --out.")] = None,
    out: OutFile = None,
    to: _To = None,
    normalise: Normalise = False,
    as_json: Json = False,
) -> None:
    """Write a network in another format, or draw it."""
    if file and out:
        raise InputError("Name the new file once: as the second argument, or with --out.")
    format = _check_destination(out := out or file, to, [network])
    _deliver(load(network, normalise), out, format, as_json, {})


def _check_destination(out: Path | None, to: str | None, inputs: list[Path]) -> str:
    """The format to write."""
    from inducer.bayesnet import formats

    destination.check_file(out, inputs)
    if to is not None:
        return formats.known(to)
    if out is None:
        raise InputError(f"Name the file to write, or give --to for standard output: {_FORMATS}.")
    return formats.format_named_by(out)


def _deliver(model: "BayesianNetwork", out: Path | None, format: str, as_json: bool, facts: dict[str, Any]) -> None:
    from inducer.table.wording import counted

    if format == "uai" and model.variables != list(map(str, range(len(model.variables)))):
        terminal.notice("UAI has no names: the variables and their states are numbered from 0, in order.")
    if out is not None:
        out.parent.mkdir(parents=True, exist_ok=True)
        model.write(out, format)
        terminal.notice(
            f"Wrote {counted(len(model.variables), 'variable')} and {counted(len(model.arcs), 'arc')} to {out}."
        )
    if as_json:
        shape = {"variables": model.states, "arcs": model.arcs, "n_parameters": model.n_parameters, "format": format}
        terminal.show_json(facts | shape | ({"text": model.to_text(format)} if out is None else {"file": str(out)}))
    elif out is None:
        sys.stdout.buffer.write(terminal.safe_for(sys.stdout.buffer, model.to_text(format).encode()))
