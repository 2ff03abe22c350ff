"""Held-out loss of gradient boosting with no settings given, beside LightGBM's and CatBoost's, on public tables."""

import time
from functools import partial
from statistics import geometric_mean
from typing import Any

import lightgbm

import inducer
from benchmarks.boosting import held_out_loss
from benchmarks.cases import Case, for_catboost, load, public
from benchmarks.measure import Options

_classes = partial(public, classify=True)

# The defaults were chosen on these tables.
TUNED = {
    "ames": partial(public, "modeldata", "ames", "Sale_Price"),
    "concrete": partial(public, "modeldata", "concrete", "compressive_strength"),
    "computers": partial(public, "Ecdat", "Computers", "price"),
    "wage": partial(public, "ISLR", "Wage", "wage", "logwage region"),
    "boston": partial(public, "MASS", "Boston", "medv"),
    "diamonds": partial(public, "ggplot2", "diamonds", "price"),
    "texas": partial(public, "ggplot2", "txhousing", "median", "volume"),
    "attrition": partial(_classes, "modeldata", "attrition", "Attrition"),
    "cells": partial(_classes, "modeldata", "cells", "class", "case"),
    "credit": partial(_classes, "modeldata", "credit_data", "Status"),
    "churn": partial(_classes, "modeldata", "mlc_churn", "churn"),
    "lending": partial(_classes, "modeldata", "lending_club", "Class"),
    "jobs": partial(_classes, "modeldata", "hpc_data", "class"),
    "spam": partial(_classes, "DAAG", "spam7", "yesno"),
}
# These were kept aside.
UNSEEN = {
    "sacramento": partial(public, "modeldata", "Sacramento", "price"),
    "saratoga": partial(public, "mosaicData", "SaratogaHouses", "price"),
    "visits": partial(public, "AER", "NMES1988", "visits"),
    "earnings": partial(public, "AER", "CPS1988", "wage"),
    "humidity": partial(public, "nycflights13", "weather", "humid", "year dewp time_hour"),
    "mortgages": partial(_classes, "AER", "HMDA", "deny"),
    "juice": partial(_classes, "ISLR", "OJ", "Purchase"),
    "caravan": partial(_classes, "ISLR", "Caravan", "Purchase"),
    "remote": partial(_classes, "modeldata", "stackoverflow", "Remote"),
    "email": partial(_classes, "openintro", "email", "spam", "time"),
    "vote": partial(_classes, "carData", "BEPS", "vote"),
    "chile": partial(_classes, "carData", "Chile", "vote"),
}


def ours(case: Case) -> tuple[Any, Case]:
    return (inducer.GradientBoostingRegressor if case.regression else inducer.GradientBoostingClassifier)(
        random_state=0
    ), case


def light(case: Case) -> tuple[Any, Case]:
    return (lightgbm.LGBMRegressor if case.regression else lightgbm.LGBMClassifier)(verbose=-1), case


def loss_and_seconds(model: Any, case: Case) -> tuple[float, float]:
    start = time.perf_counter()
    model.fit(case.X, case.y)
    seconds = time.perf_counter() - start
    return held_out_loss(model, case), seconds


def run(options: Options) -> None:
    loss_and_seconds(*ours(load("boston", TUNED["boston"])))  # compiles
    for title, tables in (("Tables that the defaults were chosen on", TUNED), ("Tables kept aside", UNSEEN)):
        print(f"\n{title}\n\n| Table | Rows x columns | Loss | Over LightGBM's | Over CatBoost's | Seconds, each |")
        print("|---" * 6 + "|")
        ratios = []
        for name in options.among(tables):
            case = load(name, tables[name])
            losses, seconds = zip(*(loss_and_seconds(*make(case)) for make in (ours, light, for_catboost)), strict=True)
            ratios.append([losses[0] / loss for loss in losses[1:]])
            cells = ["{:,} x {}".format(*case.X.shape), f"{losses[0]:.4f}", *(f"{ratio:.3f}" for ratio in ratios[-1])]
            print(f"| {name} | {' | '.join(cells)} | {', '.join(f'{each:.2f}' for each in seconds)} |", flush=True)
        means = " | ".join(f"**{geometric_mean(column):.3f}**" for column in zip(*ratios, strict=True))
        print(f"| geometric mean | | | {means} | |")
