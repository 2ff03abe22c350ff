"""Bayesian networks beside pyAgrum: all marginals for one case and for a batch, and sampling.

The networks are the bnlearn repository's BIF files, in the folder that INDUCER_NETWORKS names.
"""

import os
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
import pandas as pd
import pyagrum as gum

from benchmarks.measure import Options
from inducer.bayesnet import read_network

CASES = ("alarm", "insurance", "hailfinder", "hepar2", "win95pts", "andes", "pigs", "water", "munin1")
_FOLDER = Path(os.environ.get("INDUCER_NETWORKS", Path(__file__).resolve().parents[2] / "shared/data/networks"))
_BATCH, _SAMPLES, _SECONDS = 1000, 10_000, 0.3


def _timed(task: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = task(*arguments)
    return time.perf_counter() - start, result


def _marginals(net: Any, peer: Any, share: float) -> tuple[float, float, float, float]:
    """Our time for a case, the two ratios and the largest difference. Each case observes its own random variables.

    pyAgrum has no batch method, so its time for the batch is scaled up from the cases that it answered singly.
    """
    rng, frame = np.random.default_rng(0), net.sample(_BATCH, 0).to_pandas().astype("str")
    frame = frame.where(rng.random(frame.shape).argsort(axis=1) < max(1, round(share * frame.shape[1])))
    engine, names = gum.LazyPropagation(peer), net.variables

    def theirs(evidence: dict[str, str]) -> list[Any]:
        engine.setEvidence(evidence)
        engine.makeInference()
        return [engine.posterior(name) for name in names]

    times, difference = [], 0.0
    for row in range(40):
        evidence = frame.iloc[row].dropna().to_dict()
        if not row:
            net.marginals(), net.marginals(evidence)
        (ours, found), (other, expected) = _timed(net.marginals, evidence), _timed(theirs, evidence)
        times.append((ours, other))
        for name, table in zip(names, expected, strict=True):
            difference = max(difference, np.abs(table.toarray() - list(found[name].values())).max())
        if row >= 4 and sum(map(sum, times)) > _SECONDS:
            break
    ours, other = np.mean(times, axis=0)
    batch: pd.DataFrame = frame[: _BATCH if ours < 0.01 else 32]
    together = min(_timed(net.marginals_batch, batch)[0] for _ in range(2 if ours < 0.01 else 1))
    return ours, other / ours, other * len(batch) / together, difference


def _sampling(net: Any, peer: Any) -> float:
    net.sample(10)
    generator = gum.BNDatabaseGenerator(peer)
    ours = median(_timed(net.sample, _SAMPLES)[0] for _ in range(5))
    return _timed(generator.drawSamples, _SAMPLES)[0] / ours


def run(options: Options) -> None:
    if not _FOLDER.is_dir():
        print(f"\nNo networks in {_FOLDER}. Set INDUCER_NETWORKS to a folder of the bnlearn repository's BIF files.")
        return
    header = ["Network", "Observed", "One case ms", "One case", "Batch", f"{_SAMPLES:,} samples", "Largest difference"]
    print(f"\nBayesian networks beside pyAgrum {gum.__version__}\n\n| {' | '.join(header)} |\n{'|---' * 7}|")
    ratios = []
    for name in options.among(CASES):
        net, peer = read_network(_FOLDER / f"{name}.bif"), gum.loadBN(str(_FOLDER / f"{name}.bif"))
        sampling = _sampling(net, peer)
        for share in (0.1, 0.25):
            seconds, one, batch, difference = _marginals(net, peer, share)
            ratios.append((one, batch, sampling))
            cells = " | ".join(f"{ratio:.0f}x" for ratio in ratios[-1])
            print(f"| {name} | {share:.0%} | {1000 * seconds:.3g} | {cells} | {difference:.0e} |", flush=True)
    if ratios:
        means = " | ".join(f"**{geometric_mean(column):.0f}x**" for column in zip(*ratios, strict=True))
        print(f"| geometric mean | | | {means} | |")
