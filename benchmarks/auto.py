"""The main job beside AutoGluon, FLAML and CatBoost, on the same training rows. See `automl_peers` for theirs."""

from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any

import inducer
from benchmarks.automl_peers import PEERS, TUNED, UNSEEN, loss_and_seconds, peer_figures
from benchmarks.cases import Case, load
from benchmarks.measure import Options


def ours(case: Case) -> Callable[[], Any]:
    model = (inducer.AutoRegressor if case.regression else inducer.AutoClassifier)(holdout=0).fit(case.X, case.y)
    return partial(model.predict if case.regression else model.predict_proba, case.X_test)


def run(options: Options) -> None:
    for name in ("concrete", "attrition"):  # compiles
        case = load(name, TUNED[name])
        ours(Case(name, case.X[:100], case.y[:100], case.X_test, case.y_test))()
    for title, tables in (("Tables that the search was tuned on", TUNED), ("Tables kept aside", UNSEEN)):
        overs = " | ".join(f"Over {peer}'s" for peer in PEERS)
        print(f"\n{title}\n\n| Table | Rows x columns | Loss | {overs} | Seconds | AutoGluon's time over ours |")
        print("|---" * 8 + "|")
        ratios = []
        for name in options.among(tables):
            case, peers = load(name, tables[name]), peer_figures(name)
            loss, seconds = loss_and_seconds(ours, case)
            ratios.append([*(loss / peers[peer][0] for peer in PEERS), peers["AutoGluon"][1] / seconds])
            cells = ["{:,} x {}".format(*case.X.shape), f"{loss:.5g}", *(f"{ratio:.3f}" for ratio in ratios[-1][:-1])]
            print(f"| {name} | {' | '.join(cells)} | {seconds:.1f} | {ratios[-1][-1]:.1f}x |", flush=True)
        if ratios:
            *losses, speed = map(geometric_mean, zip(*ratios, strict=True))
            print(f"| geometric mean | | | {' | '.join(f'**{loss:.3f}**' for loss in losses)} | | **{speed:.1f}x** |")
