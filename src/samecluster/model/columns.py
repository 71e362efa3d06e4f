"""The one rule by which a column is found by name, in files, frames and other models."""

import unicodedata
from collections.abc import Sequence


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
        found = self._by_key.get(name_key(name), [])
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


def lacking_weights(name: str) -> str:
    """The warning for data without the column that weighted a model's rows."""
    return (
        f"The model's rows were weighted by {name!r}, which this data lacks, so each row counts "
        "once. Name another column with --weights or sample_weight."
    )
