"""python -m benchmarks [FAMILY ...]"""

import argparse
import os
import platform
from importlib import import_module
from importlib.metadata import distributions

from benchmarks.measure import Options

FAMILIES = (
    *("trees", "adaboost", "boosting", "defaults", "linear", "neural", "neighbors", "svm", "naive_bayes"),
    *("networks", "reading", "curves", "rows", "commands", "growth", "aside"),
)
ON_REQUEST = "auto", "everything"  # One needs AutoGluon's figures, and the other gigabytes of memory.
PACKAGES = {
    "numba",
    "numpy",
    "scikit-learn",
    "scikit-learn-intelex",
    "lightgbm",
    "xgboost",
    "catboost",
    "faiss-cpu",
    "pyagrum",
}


def main() -> None:
    known = FAMILIES + ON_REQUEST
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time inducer beside its peers.")
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=f"of {', '.join(known)}")
    parser.add_argument("--case", action="append", default=[], help="only this table; repeatable")
    parser.add_argument("--learner", action="append", default=[], help="of `everything` and `growth`; repeatable")
    parser.add_argument("--no-memory", action="store_true", help="skip peak memory, which takes a process for each fit")
    arguments = parser.parse_args()
    if unknown := set(arguments.families) - set(known):
        parser.error(f"no family {', '.join(unknown)}; choose from {', '.join(known)}")
    versions = sorted(f"{each.name} {each.version}" for each in distributions() if each.name.lower() in PACKAGES)
    print(f"{platform.machine()}, {os.cpu_count()} threads, Python {platform.python_version()}; {', '.join(versions)}")
    for family in arguments.families or FAMILIES:
        import_module(f"benchmarks.{family}").run(Options(arguments.case, not arguments.no_memory, arguments.learner))


if __name__ == "__main__":
    main()
