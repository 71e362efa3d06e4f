"""Columns of a file that hold categories."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samecluster import limits
from samecluster.arrays import Floats
from samecluster.model.categories import FEW_VALUES, LONG_NUMBER, codes_of
from samecluster.model.columns import name_key
from samecluster.passes.categories import too_many_values
from samecluster.tables.parsing import as_strings, is_numeric, is_string, typed_floats, value_type
from samecluster.tables.profile import CellCounts
from samecluster.tables.reader import Reader
from samecluster.tables.spelling import are_categories


def coded(column: pa.Array, name: str, seen: set[str] | None = None) -> Floats:
    """The cells' codes. Their texts are added to `seen`."""
    if is_numeric(column.type):
        numbers = typed_floats(column)
        if not (pa.types.is_integer(column.type) and (np.abs(numbers) >= LONG_NUMBER).any()):
            return numbers
    encoded = pc.dictionary_encode(as_strings(column))
    texts = encoded.dictionary.to_pylist()
    if seen is not None:
        seen.update(texts)
        if len(seen) > limits.MAX_CATEGORIES:
            raise too_many_values(0, len(seen)).named(name)
    return np.asarray(codes_of(texts)[np.asarray(encoded.indices)])


def few_valued(readers: Sequence[Reader]) -> frozenset[str]:
    """The keys of the text and Boolean columns that categorical="auto" takes."""
    texts: dict[str, set[str]] = {}
    counts: dict[str, CellCounts] = {}
    for reader in readers:
        keys = [name_key(name) for name in reader.names]
        for batch in reader.batches():
            for key, column in zip(keys, batch.columns, strict=True):
                is_possible = is_string(column.type) or value_type(column.type) == pa.bool_()
                if is_possible and len(texts.setdefault(key, set())) <= 2 * FEW_VALUES:
                    texts[key].update(pc.unique(as_strings(column)).to_pylist())
                    if not reader.typed:  # a file without types holds its numbers as text too
                        counts.setdefault(key, CellCounts()).add(column)
    return frozenset(
        key
        for key, values in texts.items()
        if are_categories(values) and not counts.get(key, CellCounts()).numeric
    )
