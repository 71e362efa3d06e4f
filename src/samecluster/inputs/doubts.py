"""Warn of columns that can be read, but probably do not hold what was meant."""

import math
import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from samecluster.errors import DataWarning, option
from samecluster.exact.sparse import dense
from samecluster.inputs.rows import Rows
from samecluster.model.categories import OTHER, names_by_code
from samecluster.model.columns import Column, name_key
from samecluster.model.sample import FittedModel
from samecluster.numerals import listing
from samecluster.sources.base import Chunk
from samecluster.tables.suspects import ROWS_JUDGED, suspicion_of

_FEWEST_ROWS = 10  # in fewer, a blank column or some new categories may well be chance
_UNSEEN_EXCESS = 0.1  # of the rows, beyond the share that was rare at the fit
_LISTED = 12
_MOST_COLUMNS_JUDGED = 1_000  # more are features, such as genes, that nobody lists by hand


def _loosely(text: str) -> str:
    return name_key(text).rstrip(".")


def doubt_about(texts: Collection[str], known: Collection[str] = ()) -> str | None:
    """Two values that are probably one, among a column's or against those that a model knows.

    Nothing is merged, since in codes and units the case can be all that tells two apart.
    """
    first = {_loosely(text): text for text in known}
    for code, text in names_by_code(texts).items():
        other = first.setdefault(_loosely(text), text)
        if other != text and text not in known and not math.isnan(code):
            return f"{other!r} and {text!r} count as different categories"
    return None


def _of_spellings(rows: Rows) -> Iterator[str]:
    for column, texts in rows.texts().items():
        if doubt := doubt_about(texts, rows.codings[column].known.values()):
            yield f"In column {rows.shown(column)}, {doubt}. Spell a category alike everywhere."


def _as_the_model_sees(chunks: Iterable[Chunk], fitted: FittedModel) -> Iterator[Chunk]:
    """The rows that are present, with NaN for each coded blank."""
    codes = fitted.model.space.codes
    for chunk in map(Chunk.present, chunks):
        rows = chunk.rows if codes is None else replace(codes, are_refused=False).apply(chunk.rows)
        if chunk.n_rows:
            yield chunk._replace(rows=rows)


def _of_blank_columns(rows: Rows, chunks: Iterable[Chunk], fitted: FittedModel) -> Iterator[str]:
    blank = np.setdiff1d(np.arange(fitted.n_columns), fitted.model.space.ignored_columns)
    n_rows = 0
    for chunk in chunks:
        for block in (chunk.rows[:1], chunk.rows):  # the first row clears most columns
            blank = blank[np.isnan(dense(block[:, blank])).all(axis=0)]
        if not len(blank):
            return
        n_rows += chunk.n_rows
    if n_rows >= _FEWEST_ROWS:
        names = listing(map(rows.shown, blank.tolist()), show=str)
        yield (
            f"Every value is blank in column {names}, which the model clusters on. The rows "
            "are labelled without it, and many may get another cluster than they would with it."
        )


def _rare_share(fitted: FittedModel, column: int) -> float:
    """The share of the fit's rows that counted as "other" in a column."""
    output = (fitted.model.layout.outputs == (column, OTHER)).all(axis=1)
    shares = np.nan_to_num(fitted.sample.cluster_means[:, output][:, 0])
    return float(shares @ fitted.sample.cluster_sizes / fitted.sample.cluster_sizes.sum())


def _of_unseen(rows: Rows, chunks: Iterable[Chunk], fitted: FittedModel) -> Iterator[str]:
    columns = fitted.model.layout.categorical
    unseen = np.zeros(len(columns))
    has_known = np.zeros(len(columns), bool)
    total = 0.0
    n_rows = 0
    for chunk in chunks:
        weights = chunk.weights_or_ones
        for place, codes in enumerate(dense(chunk.rows[:, list(columns)]).T):
            is_known = np.isin(codes, list(rows.codings[columns[place]].known))
            has_known[place] |= is_known.any()
            unseen[place] += weights[~(is_known | np.isnan(codes))].sum()
        total += weights.sum()
        n_rows += chunk.n_rows
    if n_rows < _FEWEST_ROWS or not 0 < total < math.inf:
        return
    for place, column in enumerate(columns):
        share = unseen[place] / total
        usual = _rare_share(fitted, column)
        noise = math.sqrt(max(usual * (1 - usual), 0.0) / n_rows)
        if share > usual + _UNSEEN_EXCESS + 3 * noise:
            known_names = sorted(rows.codings[column].known.values())[:_LISTED]
            amount = "many values are not" if has_known[place] else "no value is"
            yield (
                f"In column {rows.shown(column)}, {amount} among the model's categories, "
                f"{known_names}: {share:.0%} of the rows count as '(other)', against {usual:.0%} "
                "at the fit. Check their spelling, or fit again."
            )


def warn_of_suspects(rows: Rows, mentioned: Collection[Column]) -> None:
    """Scaling keeps a date from deciding the clusters alone, so no later warning would name it."""
    if not rows.shown_names or rows.is_sparse or len(rows.shown_names) > _MOST_COLUMNS_JUDGED:
        return
    top = rows.first_rows(ROWS_JUDGED)
    found: dict[str, list[str]] = {}
    for column, (name, values) in enumerate(zip(rows.shown_names, top.T, strict=False)):
        is_meant = column in rows.codings or name in mentioned
        if not is_meant and (suspicion := suspicion_of(name, values)):
            found.setdefault(suspicion, []).append(name)
    for suspicion, names in found.items():
        how = f" with {option('columns')}" if rows.is_table else ""
        text = f"Column {listing(names)} may hold {suspicion}, but counts as a measurement."
        warnings.warn(f"{text} If it is none, leave it out{how}.", DataWarning, stacklevel=3)


def warn_of_doubts(rows: Rows, fitted: FittedModel | None) -> None:
    """Check the rows in themselves, and against the model that they are for, if any."""
    doubts = list(_of_spellings(rows))
    if fitted is not None and rows.chunks is not None:
        if fitted.model.space.allows_blanks:
            doubts += _of_blank_columns(rows, _as_the_model_sees(rows.chunks(), fitted), fitted)
        if fitted.model.layout.categorical:
            doubts += _of_unseen(rows, _as_the_model_sees(rows.chunks(), fitted), fitted)
    for doubt in doubts:
        warnings.warn(doubt, DataWarning, stacklevel=3)
