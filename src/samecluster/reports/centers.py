"""What a page may show of a model. A centre of very few rows is as telling as those rows."""

from collections.abc import Mapping, Sequence

import numpy as np

from samecluster.arrays import Floats
from samecluster.disclosure import WITHHELD, is_small, withheld_counts
from samecluster.model.sample import FittedModel
from samecluster.reports.page import footnote, table

_MAX_SHOWN_COLUMNS = 40


def people_in(fitted: FittedModel, shares: Floats) -> Floats:
    """About how many of the fit's people these shares of its weight stand for."""
    return np.nan_to_num(np.ceil(shares * fitted.sample.independent_rows - 1e-6))


def shown_centers(fitted: FittedModel, min_count: int) -> Floats:
    """The centres and the means, with NaN where withheld. Rare categories go to "(other)"."""
    layout, shares = fitted.model.layout, fitted.sample.shares
    both = np.array([fitted.model.centers, fitted.sample.cluster_means])
    for column in layout.categorical:
        places = np.flatnonzero(layout.sources == column)
        by_row = np.nan_to_num(shares @ both[1][:, places[:-1]])
        rare = places[:-1][is_small(people_in(fitted, by_row), min_count)]
        both[..., places[-1]] += both[..., rare].sum(axis=-1)
        both[..., rare] = 0
        hidden = withheld_counts(people_in(fitted, shares[:, None] * both[1][:, places]), min_count)
        both[..., places] = np.where(hidden, np.nan, both[..., places])
    is_few = is_small(people_in(fitted, shares), min_count)
    both[:, is_few] = np.where(both.any(axis=(0, 1)), np.nan, 0)
    return both


def centers_table(
    fitted: FittedModel, min_count: int, extra: Mapping[str, Sequence[str]] | None = None
) -> str:
    """One column for each cluster. Rounded centres have the true means beside them."""
    names, shares, settings = fitted.center_names, fitted.sample.shares, fitted.model.settings
    has_sample = shares.sum() > 0  # another tool's centres have none
    with_means = has_sample and fitted.model.is_rounded
    hidden = withheld_counts(people_in(fitted, shares), min_count)
    lines = [["Share", *np.where(hidden, WITHHELD, [f"{x:.1%}" for x in shares])]] * int(has_sample)
    lines += [[heading, *cells] for heading, cells in (extra or {}).items()]
    both = shown_centers(fitted, min_count)[: 1 + with_means]
    kinds = (", centre", ", true mean") if with_means else ("",)
    for place, name in enumerate(names[:_MAX_SHOWN_COLUMNS]):
        values = both[..., place]
        if fitted.model.layout.is_numeric[place] or values.any():  # "(other)" is mostly unused
            cells = np.where(np.isnan(values[[0] * len(kinds)]), WITHHELD, "–").astype(object)
            is_known = np.isfinite(values)
            is_known[1:] &= shares > 0
            if is_known.any():
                cells[is_known] = fitted.readable_column(place, values[is_known].tolist())
            lines += [[name + kind, *own] for kind, own in zip(kinds, cells, strict=True)]
    source = "that confirmed the model" if fitted.found_at else "that the model was fitted to"
    clipped = ", after clipping" if settings.bounds else ""
    n_more = len(names) - _MAX_SHOWN_COLUMNS
    notes = {
        "A centre is rounded at random, so that sites can agree on it; to describe a cluster, "
        "quote its true mean.": with_means and settings.epsilon > 0,
        "The numbers for each column are those of the centres.": not with_means,
        f"Shares and true means are of the rows {source}{clipped}.": with_means,
        f"The centres have {n_more:,} more columns.": n_more > 0,
    }
    headings = ["Cluster", *fitted.cluster_labels]
    return table(headings, lines) + footnote(text for text, is_true in notes.items() if is_true)
