"""Codes that stand for a blank, such as -99 or "refused"."""

from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samecluster.arrays import Floats
from samecluster.model.columns import Column, place_of
from samecluster.tables.cells import as_strings, is_string

Code = float | str
MissingValues = Sequence[Code] | Mapping[Column, Sequence[Code]]


class BlankCodes:
    """The codes of each clustered column, by its place. It is false if there are none."""

    def __init__(self, given: MissingValues | None = None, names: Sequence[str] = ()) -> None:
        if not isinstance(given, Mapping):
            given = dict.fromkeys(range(len(names)), given) if given else {}
        self._codes = {
            place_of(column, len(names), names, "missing_values"): codes
            for column, codes in given.items()
            if len(codes)
        }

    def __bool__(self) -> bool:
        return bool(self._codes)

    def numbers(self, place: int) -> list[float]:
        return [float(code) for code in self._codes.get(place, ()) if isinstance(code, Real)]

    def clear(self, values: Floats, cells: Sequence[pa.Array]) -> None:
        """Put NaN in place of each code. The `values` were read from the columns of `cells`."""
        for place, codes in self._codes.items():
            is_code = np.isin(values[:, place], self.numbers(place))
            texts = [code.strip() for code in codes if isinstance(code, str)]
            if texts and is_string(cells[place].type):
                trimmed = pc.utf8_trim_whitespace(as_strings(cells[place]))
                is_code |= np.asarray(pc.is_in(trimmed, pa.array(texts)))
            values[is_code, place] = np.nan
