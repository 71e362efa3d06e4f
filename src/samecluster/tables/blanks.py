"""Codes that stand for a blank, such as -99 or "refused", in the cells of a file."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samecluster.arrays import Floats
from samecluster.model.blank_codes import BlankCodes
from samecluster.tables.cells import as_strings, is_string


def clear_codes(codes: BlankCodes, values: Floats, cells: Sequence[pa.Array]) -> None:
    """Put NaN in place of each code. The `values` were read from the columns of `cells`."""
    values[:] = codes.apply(values)
    for place in range(values.shape[1]):
        texts = [code for code in codes.of_column(place) if isinstance(code, str)]
        if texts and is_string(cells[place].type):  # among numbers, these were unreadable
            trimmed = pc.utf8_trim_whitespace(as_strings(cells[place]))
            values[np.asarray(pc.is_in(trimmed, pa.array(texts))), place] = np.nan
