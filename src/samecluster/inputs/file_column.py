"""Give each row's file as one more categorical column."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from samecluster.errors import InputError
from samecluster.inputs.files import FileRows
from samecluster.inputs.rows import Rows
from samecluster.model.categories import code_of, distinct_texts
from samecluster.model.coding import Coding, StoredColumn
from samecluster.pooling.rows import PooledRows
from samecluster.sources.base import Chunk, Part, PartSource
from samecluster.tables.parts import side_by_side


def _with_code(code: float, part: Part) -> Iterator[Chunk]:
    for chunk in part():
        yield chunk._replace(rows=side_by_side(chunk.rows, np.full((chunk.n_rows, 1), code)))


def with_file_column(rows: Rows, name: str, n_jobs: int | None) -> Rows:
    if not isinstance(rows, FileRows | PooledRows):
        raise InputError("file_column needs rows that are read from files.")
    if name in (columns := rows.shown_names or ()):
        raise InputError(f"The rows have a column {name!r} already. Give file_column another name.")
    if isinstance(rows, PooledRows):
        files = list(rows.sites)
    else:
        files = [file.reader.name for file in rows.table.files for _ in file.blocks]
    parts = [
        partial(_with_code, code_of(x), part) for x, part in zip(files, rows.parts, strict=True)
    ]
    width = rows.source.n_columns + 1
    source = rows.workers.source(parts, width) if rows.workers else PartSource(parts, width, n_jobs)
    codings = {**rows.codings, width - 1: Coding(by_value=False)}
    tallies = {
        **rows.tallies(),
        width - 1: StoredColumn.of_texts(*distinct_texts(files), False).tally(None),
    }
    return replace(
        rows, source=source, columns=(*columns, name), codings=codings, tallies=tallies.copy
    )
