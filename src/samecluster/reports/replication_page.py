"""What the pages of a confirmation, a verification and a comparison share."""

from collections.abc import Iterator
from functools import partial
from html import escape

from samecluster.diagnostics.resampling.pool import Pool
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Settings
from samecluster.numerals import listing
from samecluster.reports.centers import centers_table
from samecluster.reports.fit_plots import model_picture
from samecluster.reports.page import Gallery
from samecluster.version import __version__

_listed = partial(listing, show=escape)


def _preparation(settings: Settings, names: tuple[str, ...]) -> Iterator[str]:
    """The steps, in the order in which a row goes through them."""
    for column, codes in settings.missing_values or ():
        shown = _listed([repr(code).removesuffix(".0") for code in codes])
        where = "any column" if column is None else _listed([names[column]])
        yield f"{shown} in {where} counted as blank"
    if settings.bounds:
        yield "values were clipped to fixed bounds"
    for kind in dict.fromkeys(name for _, name in settings.transforms or ()):
        columns = [names[column] for column, name in settings.transforms or () if name == kind]
        yield f"{_listed(columns)} took the transform {kind}"
    if settings.categorical:
        yield f"{_listed([names[c] for c in settings.categorical])} became indicators"
    weights = [
        f"{weight:g} for {names[column]}" for column, weight in settings.column_weights or ()
    ]
    optional = {
        "blank numbers took their column's mean": settings.fills_blanks,
        "a blank category was a value of its own": settings.fills_blanks and settings.categorical,
        "numbers were standardised": settings.scale == "std",
        "numbers were divided by fixed scales": isinstance(settings.scale, tuple),
        f"a column's share of the squared distance was multiplied by {_listed(weights)}": weights,
        "rows were brought to unit length": settings.is_spherical,
        "rows were projected at random": settings.n_components,
    }
    yield from (text for text, is_used in optional.items() if is_used)


def model_sentences(settings: Settings, names: tuple[str, ...], is_rounded: bool) -> str:
    is_replicable = is_rounded and settings.epsilon > 0
    steps = "; ".join(_preparation(settings, names))
    sentences = {
        f"The columns {_listed(names)} were clustered by "
        f"{'replicable ' * is_replicable}{settings.goal.name}, with k = {settings.n_clusters}, "
        f"ε = {settings.epsilon:g} and seed {settings.seed} (samecluster {__version__}, protocol "
        f"{settings.protocol}, {settings.method} method).": True,
        "The fit rounds nothing: it aims to give a row the same cluster id in a fit to "
        "another sample, not to give the same centres.": not is_rounded,
        "Each cluster grew from a given centre, so the fit is no independent replication of the "
        "model that those came from.": settings.init,
        f"In preparation, {steps}.": steps,
        "Blanks were skipped: distances and means used the known values only, and rows with none "
        "were left out.": settings.skips_blanks,
    }
    return "".join(f"{text} " for text, is_true in sentences.items() if is_true)


def sample_phrase(n_rows: float, n_groups: int | None) -> str:
    groups = (
        "" if n_groups is None else f" from {n_groups:,} subjects, who were the unit of sampling"
    )
    return f"{n_rows:,.0f} rows{groups}"


def model_section(fitted: FittedModel, preview: Pool, gallery: Gallery) -> str:
    drawn = model_picture(fitted, preview, gallery)
    return f"<h2>The model</h2>\n{drawn}\n{centers_table(fitted, gallery.min_count)}"
