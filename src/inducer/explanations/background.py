"""The rows that a sampled explanation compares with. A model file holds none, unless its learner is made of them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from inducer._jit import Floats, Floats2, Ints
from inducer.algorithms.tree.nodes import COLUMN_SHIFT, KIND, NUMBER, Trees
from inducer.errors import InputError
from inducer.estimators import design as designs
from inducer.estimators.base import Estimator
from inducer.estimators.blend import Blend
from inducer.estimators.members import Ensemble, is_ours
from inducer.estimators.neighbors.base import NeighborModel
from inducer.explanations.row import Row, column_values, plain_columns
from inducer.selection.card import card_of
from inducer.selection.shift import Profile
from inducer.table.columns import Column
from inducer.table.wording import counted

_Draws = Iterator[tuple[Column, Floats]]


def background_rows(
    model: Estimator, row: Row, columns: Ints, given: Any, count: int, random: Generator
) -> tuple[Floats2, str]:
    """[about `count`, columns] as `column_values` gives them, and where they are from in words."""
    schema, wordless = model.schema_, ", without their words" * bool(row.words)
    if row.is_sparse or not len(columns):
        return np.zeros((count, len(columns))), "a row of zeros" if row.is_sparse else "a text without words"
    if given is not None:
        pool, whose = column_values(schema, schema.encode_sparse(given, type(model).__name__)), "given"
    elif isinstance(model, NeighborModel):
        pool, whose = column_values(schema, model.rows_.dense), "training"
    else:
        values, origins = _made_up(model, columns, count, random)
        return values, f"the mean answer for {count:,} rows made up, column by column, from {origins}{wordless}"
    chosen = np.resize(random.permutation(len(pool)), count - count % len(pool) or count)  # each equally often
    some = f"{count:,} of " * (count < len(pool))
    return pool[chosen][:, columns], f"the mean answer for {some}{counted(len(pool), f'{whose} row')}{wordless}"


def models_in(model: Estimator) -> list[Estimator]:
    """The model, and those of its members that have schemas of their own."""
    return [model, *model.mixture_.models] if isinstance(model, Blend) else [model]


def _made_up(model: Estimator, columns: Ints, count: int, random: Generator) -> tuple[Floats2, str]:
    """Each column comes from the first source that knows it. The others are blank, which our learners all accept."""
    if isinstance(model, Ensemble) and not is_ours(model):
        raise InputError("This model's members keep no summary of their rows. Give some rows as background=.")
    wanted = {model.schema_.columns[source].name: at for at, source in enumerate(columns.tolist())}
    values, origins = np.full((count, len(columns)), np.nan), {}
    for origin, draws in _sources(model, count, random):
        for column, cells in draws if wanted else ():
            if (at := wanted.pop(column.name, None)) is not None:
                values[:, at] = _recoded(cells, column, model.schema_.columns[columns[at]])
                origins[origin] = True
    return values, " and ".join([*origins, *["blank cells"] * bool(wanted)])


def _sources(model: Estimator, count: int, random: Generator) -> Iterator[tuple[str, _Draws]]:
    """The most faithful first."""
    schema, parts = model.schema_, models_in(model)
    if card := card_of(model):
        columns = (schema.columns[schema.sources[profile.feature]] for profile in card.profiles)
        pairs = zip(columns, card.profiles, strict=True)
        yield "the training profiles", ((one, _from_profile(profile, one, count, random)) for one, profile in pairs)
    for part in parts:
        for own in part.estimators_ if isinstance(part, Ensemble) and isinstance(part.members_, list) else [part]:
            if design := getattr(own, "design_", None) or getattr(getattr(own, "space_", None), "design", None):
                yield "the training means and spreads", _from_design(own, design, count, random)
    for part in parts:
        for trees in (held for held in vars(part).values() if isinstance(held, Trees)):
            yield "the trees' thresholds and levels", _from_trees(part, trees, count, random)


def _from_profile(profile: Profile, column: Column, count: int, random: Generator) -> Floats:
    bins, cuts = random.choice(len(profile.shares), count, p=profile.shares / profile.shares.sum()), profile.cuts
    if column.levels:
        return np.where(bins > len(cuts), np.nan, bins)
    inner = cuts[1:-1]  # from the least value to the greatest
    low, high = inner.take(bins - 2, mode="clip"), inner.take(bins - 1, mode="clip")
    # The top bin reaches out to the greatest value, and most of its rows lie far below that.
    cells = low + (high - low) * random.random(count) ** np.where(bins == len(inner), 3, 1)
    return np.where(bins > len(cuts), np.nan, np.ceil(cells) if (inner == inner.round()).all() else cells)


def _from_design(model: Estimator, design: designs.Design, count: int, random: Generator) -> _Draws:
    for column, feature in _first_features(model):
        own = slice(*design.feature.searchsorted([feature, feature + 1]))
        level, mean, spread = design.level[own], design.mean[own], design.spread[own]
        if column.levels:
            cells = np.where(level >= 0, level, np.nan)
            yield column, random.choice(cells, count, p=mean / mean.sum())
        else:
            gaps = random.random(count) < mean[level == designs.GAP].sum()
            yield column, np.where(gaps, np.nan, random.normal(mean[0], spread[0], count))


def _from_trees(model: Estimator, trees: Trees, count: int, random: Generator) -> _Draws:
    """Numbers fall on either side of a threshold, and levels are equally likely."""
    tests = trees.nodes[(trees.nodes["child"] > 0) & (trees.nodes["test"] & KIND == NUMBER)]
    tests = tests[np.abs(tests["cut"]) < 1e300]  # The others only ask whether there is a value.
    for column, feature in _first_features(model):
        cuts = tests["cut"][tests["test"] >> COLUMN_SHIFT == feature]
        if column.levels:
            yield column, random.integers(len(column.levels), size=count).astype(np.float64)
        elif len(cuts):
            cells = random.choice(cuts, count)
            yield column, np.where(random.random(count) < 0.5, cells, np.nextafter(cells, np.inf))


def _first_features(model: Estimator) -> Iterator[tuple[Column, int]]:
    sources, firsts = plain_columns(model.schema_)
    return zip(map(model.schema_.columns.__getitem__, sources.tolist()), firsts.tolist(), strict=True)


def _recoded(cells: Floats, member: Column, own: Column) -> Floats:
    """A member of an ensemble may have seen fewer levels than the whole."""
    if member.levels == own.levels:
        return cells
    codes = np.array([*map(own.index.code, member.levels), np.nan])
    return codes[np.fmin(cells, len(member.levels)).astype(np.intp)]
