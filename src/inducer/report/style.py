"""The colours of every chart, and matplotlib figures as files. Only `new_figure` and the exports import matplotlib."""

import io
import warnings
from typing import Any, Literal

from inducer.description import printable

# Okabe and Ito's colours, which stay apart under each kind of colour blindness. Their yellow is too faint for lines.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
BLUE, VERMILION = PALETTE[:2]
GREY = "#56616c"

# The same bytes on each run, and text as text, so that the browser's fonts supply any script.
_EXPORT: dict[Any, Any] = {"svg.hashsalt": "inducer", "svg.fonttype": "none"}


def new_figure(width: float = 5.6, height: float = 3.8) -> tuple[Any, Any]:
    """A figure, in inches, and its axes. Pyplot never hears of it, so it needs no closing and no screen."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(color=PALETTE)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def keep_literal(axes: Any) -> None:
    """Stop matplotlib from reading the text that is now on `axes`, such as `$a^$`, as mathematics."""
    from matplotlib.text import Text

    for axis in axes.xaxis, axes.yaxis:
        axis.get_ticklabels()  # Ticks get their text only when asked.
    for text in axes.findobj(Text):
        if "\\mathdefault" not in (words := text.get_text()) and words:  # Its own powers of ten are mathematics.
            text.set(text="\n".join(map(printable, words.split("\n"))), parse_math=False, usetex=False)


def to_svg(figure: Any) -> bytes:
    return _export(figure, "svg", metadata={"Date": None, "Creator": None})


def to_png(figure: Any, dpi: int = 150) -> bytes:
    return _export(figure, "png", dpi=dpi, metadata={"Software": None})


def _export(figure: Any, kind: Literal["svg", "png"], **options: Any) -> bytes:
    from matplotlib import rc_context

    for axes in figure.axes:
        keep_literal(axes)
    stream = io.BytesIO()
    with rc_context(_EXPORT), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(stream, format=kind, **options)
    return stream.getvalue()
