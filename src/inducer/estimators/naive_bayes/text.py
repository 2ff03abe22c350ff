"""A naive Bayes model in words: what each class looks like."""

import numpy as np

from inducer._jit import Floats
from inducer.algorithms.naive_bayes.model import NaiveBayes
from inducer.algorithms.naive_bayes.tally import COUNT, GAUSSIAN
from inducer.description import Cell, Description, Grid, Listing, format_cell
from inducer.table import Feature, Schema

_MOST_CLASSES, _MOST_FEATURES, _MOST_LEVELS, _MOST_WORDS = 8, 30, 8, 10


def describe_naive_bayes(
    title: str, model: NaiveBayes, schema: Schema, classes: np.ndarray, edges: dict[int, Floats]
) -> Description:
    roles, labels = model.roles, list(map(str, classes))
    shown = np.sort(np.argsort(-model.priors, kind="stable")[:_MOST_CLASSES])
    kinds = {"Gaussian numbers": roles == GAUSSIAN, "categories and binned numbers": roles > 0, "words": roles == COUNT}
    facts: dict[str, Cell] = {"classes": len(classes)} | {
        name: int(are.sum()) for name, are in kinds.items() if are.any()
    }
    rows: list[list[Cell]] = [["(prior)", "", *model.priors[shown].tolist()]]
    for at in np.flatnonzero(roles != COUNT)[:_MOST_FEATURES].tolist():
        rows += _feature_rows(model, at, schema.features[at], edges.get(at), shown)
    header = ["column", "value", *(labels[label] for label in shown)]
    sections: list[Listing | Grid] = [Grid("Chances within each class", header, rows)]
    if kinds["words"].any():
        sections.append(_telling_words(model, schema, labels))
    return Description(title, facts, sections)


def _feature_rows(
    model: NaiveBayes, at: int, feature: Feature, edges: Floats | None, shown: np.ndarray
) -> list[list[Cell]]:
    place = model.terms.places[at]
    if model.roles[at] == GAUSSIAN:
        mean, variance = (part[shown, place] for part in model.gaussians)
        return [[feature.name, "mean", *mean.tolist()], ["", "standard deviation", *np.sqrt(variance).tolist()]]
    names = feature.levels if edges is None else [*(f"to {format_cell(edge)}" for edge in edges.tolist()), "above"]
    slots = slice(place, place + len(names))
    commonest = np.sort(np.argsort(-model.tallies.counts[slots].sum(axis=1), kind="stable")[:_MOST_LEVELS])
    chances = np.exp(model.terms.log_chances[slots][commonest][:, shown]).round(12).tolist()
    return [[feature.name * (n == 0), names[level], *chances[n]] for n, level in enumerate(commonest)]


def _telling_words(model: NaiveBayes, schema: Schema, labels: list[str]) -> Grid:
    """Ranked by their part in the divergence of a class from the rest, so that a word seen once does not lead."""
    features = np.flatnonzero(model.roles == COUNT)
    logs = model.terms.log_chances[model.terms.places[features]]
    chances = np.exp(logs)
    totals = chances.sum(axis=1)
    rows: list[list[Cell]] = []
    for label, name in enumerate(labels):
        rest = np.maximum(totals - chances[:, label], 1e-300) / max(len(labels) - 1, 1)
        strength = np.sqrt(chances[:, label]) * (logs[:, label] - np.log(rest))
        best = [at for at in np.argsort(-strength, kind="stable")[:_MOST_WORDS] if strength[at] > 0]
        rows.append([name, ", ".join(schema.features[features[at]].name.rpartition(": ")[2] for at in best)])
    return Grid("Words that point to each class", ["class", "words"], rows)
