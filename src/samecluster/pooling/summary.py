"""What a site gives out in place of its rows, and the file that holds it."""

import json
import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from samecluster.arrays import Floats, Ints
from samecluster.errors import InputError
from samecluster.model.categories import OTHER
from samecluster.model.encoding import Encoding
from samecluster.model.formats.checks import finite_array, optional, places, text, texts
from samecluster.model.formats.envelope import FileKind, checksum
from samecluster.model.parameters import whole_number
from samecluster.model.settings import Settings

ROW_STEPS = ("categorical", "transforms", "bounds", "missing_values")  # sites must agree on these
_TABLES = ("known_shares", "means", "deviations")

Categories = dict[int, dict[float, str]]


def layout_of(n_columns: int, categories: Categories) -> Encoding:
    """A place for each number, and for each listed category and then all others."""
    pairs = [(column, code) for column, names in categories.items() for code in (*names, OTHER)]
    return Encoding(n_columns, (), tuple(categories), np.reshape(pairs, (-1, 2)), None, True)


@dataclass(frozen=True, eq=False)
class Summary:
    """A site's rows as many small groups. `summarize` makes it, and `fit` takes a list of them.

    The tables have a row for each group. They have a column for each number, and for each listed
    category and then all others.

    Attributes
    ----------
    n_columns : int
        The number of columns in the site's rows.
    columns : tuple of str or None
        Their names.
    weights_column, groups_column : str or None
        The columns that weighted the rows, and that named each row's subject.
    min_count : int
        No group has fewer people.
    n_subjects : int or None
        The number of subjects, if the rows had `groups`.
    n_drawn_in : int
        The rows that lay far from the rest of their group, and were moved towards it.
    categories : dict of int to dict
        By categorical column, the name of each code that at least `min_count` people have.
    by_value : tuple of int
        The categorical columns that hold numbers or dates.
    counts, weights : ndarray
        Each group's rows, and their total weight.
    known_shares : ndarray
        The share of a group's weight that has a value. It is 0 where that is withheld.
    means, deviations : ndarray
        Of the known values, once clipped and transformed, with n in the denominator. A category's
        mean is its share.

    Examples
    --------
    >>> from samecluster import summarize
    >>> summary = summarize([[0.0], [2.0]] * 6)
    >>> summary.counts.tolist(), summary.means.tolist(), summary.deviations.tolist()
    ([12], [[1.0]], [[1.0]])
    """

    n_columns: int
    columns: tuple[str, ...] | None
    weights_column: str | None
    groups_column: str | None
    min_count: int
    n_subjects: int | None
    n_drawn_in: int
    by_value: tuple[int, ...]
    categories: Categories
    settings: Settings = field(repr=False)  # of which only the preparation counts
    counts: Ints
    weights: Floats
    known_shares: Floats
    means: Floats
    deviations: Floats

    @property
    def n_rows(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def layout(self) -> Encoding:
        return layout_of(self.n_columns, self.categories)

    @cached_property
    def digest(self) -> str:
        """It depends on the groups alone, so no name or release can change a pooled fit."""
        return checksum({name: getattr(self, name).tolist() for name in ("counts", *_TABLES)})

    def to_dict(self) -> dict[str, Any]:
        """All that the summary holds, as plain values.

        Returns
        -------
        dict
            What `save` writes, without the format and checksum. A withheld value is None.

        Examples
        --------
        >>> from samecluster import summarize
        >>> summarize([[0.0], [2.0]] * 6).to_dict()["counts"]
        [12]
        """
        found = {name: getattr(self, name) for name in self.__dataclass_fields__}
        found["settings"] = {name: getattr(self.settings, name) for name in (*ROW_STEPS, "missing")}
        found["categories"] = {str(c): list(own.items()) for c, own in self.categories.items()}
        for name in ("means", "deviations"):
            found[name] = np.where(self.known_shares > 0, found[name], np.array(None))
        return dict(json.loads(json.dumps(found, default=np.ndarray.tolist)))

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the summary as JSON. A failure leaves any earlier file whole.

        Parameters
        ----------
        path : str or path
            The file to write. Its name, less the ending, will be the site's.
        overwrite : bool, default=False
            Replace any file but one of input rows. Otherwise, only an earlier summary is replaced.

        Examples
        --------
        >>> from samecluster import summarize
        >>> summarize([[0.0], [2.0]] * 6).save("north.json")
        """
        SUMMARY_FILE.write(self.to_dict(), path, overwrite)


def _read(document: dict[str, Any]) -> Summary:
    n_columns = whole_number("n_columns", document["n_columns"], 1)
    min_count = whole_number("min_count", document["min_count"], 1)
    settings = Settings(1, **document["settings"]).for_columns(n_columns)
    listed = {column: document["categories"][str(column)] for column in settings.categorical or ()}
    categories = {c: {float(x): text(y, "a name") for x, y in own} for c, own in listed.items()}
    counts = np.array([whole_number("a count", n, min_count, 2**53) for n in document["counts"]])
    shape = len(counts), len(layout_of(n_columns, categories).sources)
    known, means, deviations = (
        finite_array([[x or 0.0 for x in row] for row in document[name]], name, *shape)
        for name in _TABLES
    )
    weights = finite_array(document["weights"], "weights", len(counts))
    if min(weights.min(), known.min(), deviations.min()) < 0 or known.max() > 1:
        raise InputError("a weight, share or deviation is out of range")
    return Summary(
        n_columns,
        optional(document, "columns", texts, "column names", n_columns),
        optional(document, "weights_column", text, "weights_column"),
        optional(document, "groups_column", text, "groups_column"),
        min_count,
        optional(document, "n_subjects", int),
        whole_number("n_drawn_in", document["n_drawn_in"], 0),
        places(document["by_value"], "by_value", n_columns),
        categories,
        settings,
        *(counts, weights, known, means, deviations),
    )


SUMMARY_FILE = FileKind("summary", 1, _read, ("settings",))
