"""A fitted model's answers over two numeric columns."""

from collections.abc import Sequence
from importlib import import_module
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from inducer.errors import InputError
from inducer.estimators.base import Estimator
from inducer.estimators.targets import as_vector
from inducer.plot.canvas import axes_or_new, name_of
from inducer.report.study.figures import MARKERS, label
from inducer.report.style import PALETTE, keep_literal
from inducer.table import Table, as_table

_MOST_POINTS, _MOST_NAMED = 2000, 12
_INK = "#1b232b"


def decision_boundary(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    columns: Sequence[str | int] | None = None,
    resolution: int = 200,
    ax: Any = None,
) -> Any:
    """Each class's region, or a regressor's surface, under the rows of X.

    `columns` are two names or positions, by default the first two numeric ones. Any others are held at their median or
    commonest value. A support vector machine also shows its margins, if it has two classes, and its support vectors,
    for which X must be its training rows.

    >>> plot.decision_boundary(SVC(C=10).fit(X, y), X, y)
    """
    check_is_fitted(model)
    table = as_table(X)
    names = _two_columns(table, columns)
    if resolution < 2:
        raise InputError(f"resolution is a number of points along each side, from 2 up. Got {resolution}.")
    points = np.column_stack([table[name] for name in names]).astype(float)
    mesh = np.meshgrid(*(_span(column, resolution) for column in points.T))
    grid = _as_input(_grid_columns(table, dict(zip(names, mesh, strict=True))), table, model)
    y = None if y is None else as_vector(y, len(table), "decision_boundary")
    ax, shown = axes_or_new(ax), np.random.default_rng(0).permutation(len(table))[:_MOST_POINTS]
    draw = _draw_classes if is_classifier(model) else _draw_surface
    handles = draw(ax, model, mesh, np.asarray(model.predict(grid)), points[shown], None if y is None else y[shown])
    handles += _draw_support(ax, model, mesh, grid, points, shown)
    ax.set(xlim=mesh[0][0, [0, -1]], ylim=mesh[1][[0, -1], 0])
    title = name_of(model) + ", other columns held fixed" * (len(table.columns) > 2)
    legend = {"handles": handles, "loc": "upper left", "bbox_to_anchor": (1, 1)} if handles else {}
    return label(ax, title, names[0], names[1], **legend)


def _two_columns(table: Table, columns: Sequence[str | int] | None) -> list[str]:
    numeric = [name for name, kind in table.kinds.items() if _is_number(table[name], kind)]
    if columns is None:
        names = numeric[:2]
    else:
        by_position = dict(enumerate(table.columns))
        names = [table.find(one) if isinstance(one, str) else by_position.get(one, "") for one in columns]
    if not (len(names) == len(set(names) & set(numeric)) == 2):
        raise InputError(f"A boundary needs two different numeric columns. X has these: {numeric[:10]}.")
    return names


def _is_number(values: np.ndarray, kind: str) -> bool:
    return kind not in ("date", "category") and values.dtype.kind in "fiu" and bool(np.isfinite(values).any())


def _span(values: np.ndarray, count: int) -> np.ndarray:
    low, high = np.nanmin(values), np.nanmax(values)
    border = 0.06 * (high - low) or 0.5
    return np.linspace(low - border, high + border, count)


def _grid_columns(table: Table, varied: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    size = next(iter(varied.values())).size
    return {
        name: varied[name].ravel() if name in varied else _typical(table, name, kind).repeat(size)
        for name, kind in table.kinds.items()
    }


def _typical(table: Table, name: str, kind: str) -> np.ndarray:
    """One value: the median of a number, else the commonest."""
    if _is_number(table[name], kind):
        return np.array([np.nanmedian(table[name])])
    _, first, sizes = np.unique(table.as_typed(name).astype(str), return_index=True, return_counts=True)
    return (table.as_typed(name) if kind == "date" else table[name])[[first[sizes.argmax()]]]


def _as_input(columns: dict[str, np.ndarray], table: Table, model: Any) -> Any:
    """Ours match an array's columns by position, so the order is made theirs. Others may need the names."""
    if table.named and hasattr(model, "feature_names_in_"):
        if not isinstance(model, Estimator):
            return import_module("pandas").DataFrame(columns)
        columns = {name: columns[table.find(name)] for name in model.feature_names_in_}
    numbers = all(column.dtype.kind in "fiu" for column in columns.values())
    return np.column_stack([column if numbers else column.astype(object) for column in columns.values()])


def _draw_classes(ax: Any, model: Any, mesh: Any, predicted: np.ndarray, points: np.ndarray, y: Any) -> list[Any]:
    classes = np.asarray(model.classes_)
    codes, colours = np.searchsorted(classes, predicted).reshape(mesh[0].shape), np.resize(PALETTE, len(classes))
    extent = (*mesh[0][0, [0, -1]], *mesh[1][[0, -1], 0])
    shading = {"cmap": ListedColormap(colours.tolist()), "vmin": -0.5, "vmax": len(classes) - 0.5, "alpha": 0.18}
    ax.imshow(codes, extent=extent, origin="lower", aspect="auto", interpolation="nearest", **shading)
    handles, dots = [], {"s": 18, "alpha": 0.85, "edgecolor": "white", "linewidth": 0.4}
    for name, colour, marker in zip(classes.tolist(), colours, cycle(MARKERS)):
        own = points[:0] if y is None else points[y == name]
        handles.append(ax.scatter(*own.T, color=colour, marker=marker, label=str(name), **dots))
    if y is None:
        ax.scatter(*points.T, s=8, color=_INK, linewidth=0)
    if len(handles) > _MOST_NAMED:
        handles[_MOST_NAMED:] = [_key(f"{len(handles) - _MOST_NAMED} more", "")]
    return handles


def _draw_surface(ax: Any, model: Any, mesh: Any, predicted: np.ndarray, points: np.ndarray, y: Any) -> list[Any]:
    values = predicted.ravel() if y is None else np.append(predicted, y)
    colours = {"cmap": "cividis", "vmin": values.min(), "vmax": values.max()}
    surface = ax.pcolormesh(*mesh, predicted.reshape(mesh[0].shape), rasterized=True, **colours)
    fill = {"color": _INK} if y is None else {"c": y, **colours}
    ax.scatter(*points.T, s=18, edgecolor="white", linewidth=0.5, **fill)
    keep_literal(ax.figure.colorbar(surface, ax=ax, label="prediction", location="bottom", aspect=40).ax)
    return []


def _draw_support(ax: Any, model: Any, mesh: Any, grid: Any, points: np.ndarray, shown: np.ndarray) -> list[Any]:
    machine = model.steps[-1][1] if hasattr(model, "steps") else model
    if not (hasattr(machine, "support_") and hasattr(machine, "dual_coef_")):
        return []
    handles = []
    if len(getattr(machine, "classes_", ())) == 2:
        scores = model.decision_function(grid).reshape(mesh[0].shape)
        ax.contour(*mesh, scores, [-1, 0, 1], colors=_INK, linestyles=["--", "-", "--"], linewidths=[0.8, 1.2, 0.8])
        handles += [_key("boundary", "-"), _key("margin", "--")]
    if machine.support_.max(initial=0) < len(points):
        ring = {"s": 70, "facecolor": "none", "edgecolor": _INK, "linewidth": 0.6}
        handles.append(ax.scatter(*points[np.intersect1d(machine.support_, shown)].T, label="support vector", **ring))
    return handles


def _key(name: str, dashes: Any) -> Line2D:
    return Line2D([], [], color=_INK, linestyle=dashes, linewidth=1, label=name)
