"""The one rule by which a column is found by name, in files, frames and other models."""

import unicodedata
from collections.abc import Iterable, Sequence

from samecluster.errors import InputError, option

Column = int | str  # an index or a name


def name_key(name: str) -> str:
    """What is left of a name when case, padding and the coding of accents do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class ColumnNames:
    """Some columns. An exact spelling wins; failing that, `name_key` decides."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._by_key: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            self._by_key.setdefault(name_key(name), []).append(index)

    def candidates(self, name: str) -> list[int]:
        """The columns that `name` could mean."""
        found = self._by_key.get(key := name_key(name), [])
        if not found and key.isdigit():  # a column that had no name goes by its number too
            return self._by_key.get(f"column_{key}", [])
        for spelling in (name, name.strip()):
            if exact := [index for index in found if self._names[index] == spelling]:
                return exact
        return found

    def places(self, wanted: Sequence[str]) -> list[int] | None:
        """A column of its own for each wanted name, or None if any is absent or in doubt."""
        if tuple(wanted) == tuple(self._names):
            return list(range(len(wanted)))
        found = [self.candidates(name) for name in wanted]
        places = [indices[0] for indices in found if len(indices) == 1]
        return places if len(set(places)) == len(wanted) else None

    def in_order(self, wanted: Sequence[str]) -> tuple[str, ...]:
        """The wanted names in the order of their columns, or as they are if any has none."""
        places = self.places(wanted) or range(len(wanted))
        return tuple(name for _, name in sorted(zip(places, wanted, strict=True)))


def shared_labels(known: tuple[str, ...] | None, given: Sequence[str]) -> tuple[str, ...] | None:
    """`known`, if data with the `given` labels has to be matched to them and not by position.

    That is so if one of them has moved. Labels such as years may be numbers in one frame and text
    in the next. pandas' own 0, 1, 2 say nothing, unless both sides have just those.
    """
    places = {label: place for place, label in enumerate(given)}
    if not known or all(places.get(label, place) == place for place, label in enumerate(known)):
        return None
    is_default = any(list(each) == list(map(str, range(len(each)))) for each in (known, given))
    return None if is_default and set(known) != set(given) else known


def lacking(role: str, name: str) -> str:
    """The warning for data without the column that held a model's "weights" or "groups"."""
    if role == "groups":
        return (
            f"The model's rows were grouped by {name!r}, which this data lacks, so its rows count "
            "as independent. Name another column with `groups`."
        )
    return (
        f"The model's rows were weighted by {name!r}, which this data lacks, so each row counts "
        f"once. Name another column with {option('sample_weight')}."
    )


def place_of(column: Column, n_columns: int, names: Sequence[str] | None, parameter: str) -> int:
    """The index of a column that a parameter gives by name or by index."""
    if isinstance(column, int):
        if not -n_columns <= column < n_columns:
            raise InputError(
                f"{option(parameter)} has the index {column}, but there are {n_columns} columns."
            )
        return column % n_columns
    known = names or [f"column_{i + 1}" for i in range(n_columns)]
    if places := ColumnNames(known).places([column]):
        return places[0]
    raise InputError(
        f"{option(parameter)} names the column {column!r}, which is not there among the columns to "
        f"cluster: {list(known[:30])}."
    )


def places_of(
    columns: Iterable[Column], n_columns: int, names: Sequence[str] | None, parameter: str
) -> tuple[int, ...]:
    return tuple(sorted({place_of(column, n_columns, names, parameter) for column in columns}))
