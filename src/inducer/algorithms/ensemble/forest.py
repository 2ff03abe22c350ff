"""Forests: many random trees, each grown by one thread."""

from threading import Lock
from typing import NamedTuple

import numpy as np

from inducer._jit import Bytes2, Floats, Ints
from inducer._threads import parallel_map
from inducer.algorithms.ensemble.sampling import Bootstrap
from inducer.algorithms.tree.builder import new_builder
from inducer.algorithms.tree.columns import Columns
from inducer.algorithms.tree.divide import settle_thresholds
from inducer.algorithms.tree.grow import grow
from inducer.algorithms.tree.nodes import Trees, TreeStore
from inducer.algorithms.tree.workspace import Rules, new_sample, new_scratch, take_weighted_rows


class Forest(NamedTuple):
    trees: Trees
    in_bag: Bytes2  # [trees, rows / 8]: a bit for each row that the tree learned from; empty unless asked for


def grow_forest(
    columns: Columns,
    targets: Floats,
    weights: Floats,
    rules: Rules,
    bootstrap: Bootstrap | None,
    seeds: Ints,
    n_threads: int,
    *,
    keep_bags: bool = False,
) -> Forest:
    n_rows, n_outputs, n_threads = len(targets), max(1, rules.n_classes), min(n_threads, len(seeds))
    samples = [new_sample(targets) for _ in range(n_threads)]
    scratches = [new_scratch(columns, n_rows, rules) for _ in range(n_threads)]
    builders = [new_builder(n_outputs) for _ in range(n_threads)]
    in_bag = np.empty((len(seeds) * keep_bags, (n_rows + 7) // 8), np.uint8)
    store, early, lock = TreeStore(n_outputs, rules.n_classes, len(seeds)), {}, Lock()

    def grow_one(index: int, worker: int) -> None:
        seed = int(seeds[index])
        bag = bootstrap.draw(seed) if bootstrap else weights
        if keep_bags:
            in_bag[index] = np.packbits(bag > 0, bitorder="little")
        builders[worker].start(0, take_weighted_rows(samples[worker], bag))
        builders[worker] = grow(columns, samples[worker], rules, scratches[worker], builders[worker], seed + 1)
        tree = builders[worker].view(rules.n_classes)
        with lock:  # trees enter the store in order, whichever thread finishes first
            early[index] = tree if index == len(store) else tree.copy()
            while len(store) in early:
                store.append(early.pop(len(store)))

    parallel_map(grow_one, range(len(seeds)), n_threads)
    trees = store.finish()
    if not rules.random_cuts:
        shares = np.array_split(trees.nodes, n_threads)
        parallel_map(lambda nodes, _: settle_thresholds(nodes, columns, not rules.sampled), shares, n_threads)
    return Forest(trees, in_bag)
