"""What the pictures share. Matplotlib is optional, so it is imported only to draw."""

import io
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from samecluster.arrays import Floats
from samecluster.errors import InputError
from samecluster.numerals import short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#1f6fb2", "#d9730d", "#666666"
_MAX_LABEL = 40
_SKEWED = 5.0  # the upper half of the values spans this many times the lower


def new_figure(
    n_across: int, n_down: int = 1, height: float = 3.8, **sharing: Any
) -> tuple["Figure", list["Axes"]]:
    """A figure that pyplot does not know about, so that it needs no display and no closing."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError(
            "Pictures need Matplotlib. In samecluster's clone, run: pip install '.[plot]'"
        ) from error
    figure = Figure((4.8 * n_across, height * n_down), dpi=120, layout="constrained")
    panels = list(figure.subplots(n_down, n_across, squeeze=False, **sharing).ravel())
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def picture_format(path: str | os.PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise InputError(f"A plot needs a name that ends in .png, .svg or .pdf, got {path}.")
    return suffix[1:]


def picture_bytes(figure: "Figure", form: str) -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings():
        # The tables show any column name that the picture's font cannot.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format=form)
    return image.getvalue()


def plain_label(name: str) -> str:
    shown = "".join(letter if letter.isprintable() else " " for letter in name)
    return shown if len(shown) <= _MAX_LABEL else shown[: _MAX_LABEL - 1] + "…"


def name_axes(axes: "Axes", names: tuple[str, str]) -> None:
    """Label the axes with column names, which are text even if they hold dollar signs."""
    for axis, name in zip((axes.xaxis, axes.yaxis), names, strict=True):
        axis.set_label_text(plain_label(name), parse_math=False, usetex=False)


def cluster_colours(n_clusters: int) -> Floats:
    from matplotlib import colormaps

    palette = colormaps["tab10" if n_clusters <= 10 else "tab20"]
    return np.asarray(palette(np.arange(n_clusters) % palette.N))


def percent_axis(axes: "Axes", label: str) -> None:
    axes.set(ylim=(-0.02, 1.02), ylabel=label)
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.grid(axis="y", alpha=0.25)


def whole_ticks(axes: "Axes", label: str) -> None:
    from matplotlib.ticker import MaxNLocator

    axes.set_xlabel(label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def spread_skewed(axes: "Axes", points: Floats, centers: Floats, logged: Sequence[bool]) -> None:
    """Give a logged or long-tailed column a logarithmic axis, linear near zero if it must be."""
    from matplotlib.ticker import LogLocator

    setters = axes.set_xscale, axes.set_yscale
    for set_scale, axis, values, own, is_logged in zip(
        setters, (axes.xaxis, axes.yaxis), points.T, centers.T, logged, strict=False
    ):
        values = values[np.isfinite(values)]
        low, middle, high = np.quantile(values, [0.005, 0.5, 0.995]) if len(values) else (0, 0, 0)
        if high > middle and (is_logged or high - middle > _SKEWED * (middle - low)):
            if values.min() > 0 and not (own <= 0).any():
                set_scale("log")
                if values.max() < 1000 * values.min():  # powers of ten alone would be too few
                    are_short = values.min() > 0.01 and values.max() < 5000
                    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if are_short else (1, 3)))
            else:
                set_scale("symlog", linthresh=np.quantile(np.abs(values[values != 0]), 0.25))
            axis.set_major_formatter(lambda value, _: short(value))
            axis.set_minor_formatter("")
