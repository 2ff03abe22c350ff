"""`inducer net query`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from inducer.cli import destination, terminal
from inducer.cli.arguments import Json
from inducer.cli.net_files import EvidenceFile, Given, Network, Normalise, Seed, evidence_from, load, write_table
from inducer.cli.reading import Reading
from inducer.description import Grid
from inducer.errors import InputError

if TYPE_CHECKING:
    from inducer.bayesnet import BayesianNetwork

_Document = dict[str, Any]
_METHODS = ("exact", "weighting", "rejection", "gibbs")


def query(
    network: Network,
    variables: Annotated[list[str] | None, Argument(metavar="[VAR]...", help="Default: every variable.")] = None,
    given: Given = None,
    evidence_file: EvidenceFile = None,
    joint: Annotated[bool, Option("--joint", help="One table over all the named variables.")] = False,
    most_probable: Annotated[bool, Option("--most-probable", help="The likeliest states of all, together.")] = False,
    cases: Annotated[Path | None, Option(metavar="DATA", help="Answer each row of this table, as CSV.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write the answers for --cases.")] = None,
    method: Annotated[str, Option(metavar="NAME", help="exact; or weighting, rejection or gibbs to sample.")] = "exact",
    samples: Annotated[int, Option("--samples", "-n", metavar="N", min=1, help="How many to draw.")] = 100_000,
    seed: Seed = 0,
    memory: Annotated[float, Option(metavar="GIB", help="The memory limit for an exact answer.")] = 2,
    normalise: Normalise = False,
    as_json: Json = False,
) -> None:
    """Give the probabilities of variables' states, given the evidence."""
    if method not in _METHODS or not memory > 0:
        raise InputError(f"--method is one of {', '.join(_METHODS)}, and --memory is a number above 0.")
    if joint + most_probable + (cases is not None) + (method != "exact") > 1:
        raise InputError("Use only one of --joint, --most-probable, --cases and a sampling --method.")
    if (out and not cases) or (cases and (given or evidence_file)):
        raise InputError("--out goes with --cases, whose rows hold all the evidence. Drop the option that is extra.")
    if out and cases:
        destination.check_file(out, [network, cases])
    model = load(network, normalise)
    model.memory_limit = memory * 2**30
    names = list(model.naming.subset(model.naming.several(variables or model.variables)))
    if cases is not None:
        table = Reading().whole(cases, model.variables, keep_blank_rows=True)  # A blank row observes nothing.
        found = model.marginals_batch(table)
        columns = [(f"p_{name}={state}", own) for name in names for state, own in _by_state(model, name, found)]
        write_table(columns, out, as_json)
        return
    evidence = evidence_from(model, given, evidence_file)
    with terminal.working("Inferring"):
        if method != "exact":
            answer = _estimated(model, names, evidence, method, samples, seed)
        else:
            answer = (_joint if joint else _explained if most_probable else _marginals)(model, names, evidence)
            answer["log_probability"] = model.log_probability(evidence)
    show = terminal.show_json if as_json else _show
    show({"evidence": evidence, "method": method} | answer)


def _by_state(model: "BayesianNetwork", name: str, found: _Document) -> Any:
    return zip(model.states[name], found[name].T, strict=True)


def _marginals(model: "BayesianNetwork", names: list[str], evidence: dict[str, str]) -> _Document:
    if len(names) == len(model.variables):
        return {"marginals": model.marginals(evidence)}
    return {"marginals": {name: model.query(name, evidence) for name in names}}


def _joint(model: "BayesianNetwork", names: list[str], evidence: dict[str, str]) -> _Document:
    if (n_rows := math.prod(map(len, map(model.states.__getitem__, names)))) > 100_000:
        raise InputError(f"That joint table has about 10^{math.log10(n_rows):.0f} rows. Name fewer variables.")
    rows = model.query(names, evidence).items()
    return {"joint": [{"states": dict(zip(names, key, strict=True)), "probability": share} for key, share in rows]}


def _explained(model: "BayesianNetwork", names: list[str], evidence: dict[str, str]) -> _Document:
    states = model.most_probable(evidence)
    return {"most_probable": {name: states[name] for name in names}, "probability": model.probability(states, evidence)}


def _estimated(
    model: "BayesianNetwork", names: list[str], evidence: dict[str, str], method: str, n: int, seed: int
) -> _Document:
    found = model.estimate(evidence, method, n, seed)
    return {
        "marginals": {name: found.marginals[name] for name in names},
        "std_errors": {name: found.std_errors[name] for name in names},
        "samples": n,
        "effective_size": found.effective_size,
    }


def _show(document: _Document) -> None:
    observed = ", ".join(f"{name}={state}" for name, state in document["evidence"].items())
    terminal.say(f"Given {observed}." if observed else "Nothing is observed.")
    if "samples" in document:
        worth = f"worth {document['effective_size']:,.0f} independent draws"
        terminal.say(f"Estimated from {document['samples']:,} samples by {document['method']}, {worth}.")
    elif observed:
        log = document["log_probability"]
        probability = f"{math.exp(log):.6g}" if log > -700 else f"exp({log:.6g})"  # A float holds nothing smaller.
        terminal.say(f"The evidence has probability {probability}.")
    terminal.show_grid(_grid(document))


def _grid(document: _Document) -> Grid:
    if "joint" in document:
        rows = [[*row["states"].values(), row["probability"]] for row in document["joint"]]
        return Grid("Joint probabilities", [*document["joint"][0]["states"], "probability"], rows)
    if "most_probable" in document:
        title = f"Most probable explanation (probability {document['probability']:.4g} given the evidence)"
        return Grid(title, ["variable", "state"], list(map(list, document["most_probable"].items())))
    errors = document.get("std_errors")
    rows = [
        ["" if at else name, state, share, *([errors[name][state]] if errors else [])]
        for name, shares in document["marginals"].items()
        for at, (state, share) in enumerate(shares.items())
    ]
    return Grid("Probabilities", ["variable", "state", "probability", *["standard error"] * bool(errors)], rows)
