"""What the pages of a confirmation, a verification and a comparison share."""

import os
from html import escape

from samecluster.arrays import Floats
from samecluster.model.sample import FittedModel
from samecluster.model.settings import Settings
from samecluster.reports.fit_plots import draw_model
from samecluster.reports.page import (
    centers_table,
    picture,
    write_page,
)
from samecluster.version import __version__

_MOST_NAMED = 12
NO_PROOF_OF_CLUSTERS = "That does not show that clusters exist: featureless data can pass too."


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return escape(", ".join(names[:_MOST_NAMED])) + more


def model_sentences(settings: Settings, names: tuple[str, ...]) -> str:
    steps = []
    for kind in dict.fromkeys(name for _, name in settings.transforms or ()):
        columns = [names[column] for column, name in settings.transforms or () if name == kind]
        steps.append(f"{_listed(columns)} took the transform {kind}")
    if settings.categorical:
        steps.append(f"{_listed([names[c] for c in settings.categorical])} became indicators")
    optional = {
        "values were clipped to fixed bounds": settings.bounds,
        "blank numbers took their column's mean": settings.missing,
        "numbers were standardised": settings.scale == "std",
        "numbers were divided by fixed scales": isinstance(settings.scale, tuple),
        "rows were brought to unit length": settings.is_spherical,
        "rows were projected at random": settings.n_components,
    }
    steps += [text for text, is_used in optional.items() if is_used]
    return (
        f"The columns {_listed(list(names))} were clustered by replicable {settings.goal.name}, "
        f"with k = {settings.n_clusters}, ε = {settings.epsilon:g} and seed {settings.seed} "
        f"(samecluster {__version__}, protocol {settings.protocol}, {settings.method} method). "
        + (f"In preparation, {'; '.join(steps)}. " if steps else "")
    )


def sample_phrase(n_rows: float, n_groups: int | None) -> str:
    groups = (
        "" if n_groups is None else f" from {n_groups:,} subjects, who were the unit of sampling"
    )
    return f"{n_rows:,.0f} rows{groups}"


def model_section(fitted: FittedModel, preview: Floats) -> str:
    caption = "New rows, coloured by the model's cluster. Markers are its centres."
    return f"""<h2>The model</h2>
{picture(draw_model(fitted, preview), "The new rows by cluster", caption)}
{centers_table(fitted)}"""


def write_replication_page(path: str | os.PathLike[str], sections: list[str]) -> None:
    note = (
        "Any intervals are conditional on the rows seen, and cannot allow for a rare far cluster."
    )
    write_page(path, "Replication report", sections, note)
