"""Find whether a file writes decimals with a point or a comma."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samecluster.errors import InputError, option
from samecluster.numerals import quoted
from samecluster.tables.cells import as_strings, is_string, matches, text_bytes
from samecluster.tables.context import Context
from samecluster.tables.reader import Batch, Reader
from samecluster.tables.spelling import other_mark, plain_signs, unsigned_number, without_flags

# One stray "1,5" must not turn a file full of "1.234" into thousands.
_MOST_DOUBTFUL_PER_CLEAR = 20
_NONE = pa.array([], pa.string())


def find_decimal(
    reader: Reader, columns: Sequence[int], batch: Batch, context: Context
) -> str | None:
    """The decimal mark, or None while no number has had a point or a comma."""
    clear, doubtful = Counter[str](), Counter[str]()  # cells with only that reading, and like 1,234
    examples: dict[str, str] = {}  # the place and text of the first doubtful cell

    def count(rows: Batch) -> None:
        chosen = [index for index in columns if is_string(rows.columns[index].type)]
        written = pa.concat_arrays([_NONE, *(as_strings(rows.columns[index]) for index in chosen)])
        text = text_bytes(written)
        if b"," not in text and (b"." not in text or reader.delimiter != ";"):
            clear["."] += b"." in text  # the usual file: nothing could be a decimal comma
            return
        bare = without_flags(written) if context.options.strip_flags else written
        cells = plain_signs(pc.utf8_trim_whitespace(bare))
        valid = {mark: matches(cells, f"^[-+]?{unsigned_number(mark)}$") for mark in ".,"}
        for mark in ".,":
            clear[mark] += int((valid[mark] & ~valid[other_mark(mark)]).sum())
            found = np.flatnonzero(valid["."] & valid[","] & matches(cells, f"[{mark}]"))
            doubtful[mark] += len(found)
            for first in found[:1].tolist():
                where = reader.locate(
                    rows.row_numbers[first % rows.n_rows], chosen[first // rows.n_rows]
                )
                examples.setdefault(mark, f"{where}: {quoted(written[first].as_py())}")

    count(batch)
    if not clear.total() + doubtful.total():
        return None
    # Semicolons are the custom where 1.234 is a thousand; elsewhere it is a plain decimal.
    if not clear[","] and not doubtful[","] and reader.delimiter != ";":
        return "."
    for later in () if clear.total() else reader.batches():
        if later.row_numbers[0] > batch.row_numbers[-1]:
            count(later)
        if clear.total():
            break
    decimal = "," if clear[","] > clear["."] else "."
    mark = other_mark(decimal) if clear.total() or doubtful[","] else "."
    in_sheet = mark == "." and reader.delimiter is None  # its own numbers have a point
    if doubtful[mark] > (0 if in_sheet else _MOST_DOUBTFUL_PER_CLEAR * clear[decimal]):
        raise InputError(
            f"{examples[mark]} is ambiguous: the {'comma' if mark == ',' else 'point'} may "
            f"mark decimals or thousands. Say which with {option('decimal', mark)} or "
            f"{option('thousands', mark)}."
        )
    if decimal == ",":
        context.notice("read with a decimal comma.", reader.name)
    elif doubtful[","]:
        context.notice("commas in numbers are read as thousands.", reader.name)
    return decimal
