"""Write a table's rows again, with a cluster column."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from samecluster.arrays import Floats, Labels, Mask, Matrix
from samecluster.atomic import atomic_write
from samecluster.errors import InputError
from samecluster.exact.sparse import canonical
from samecluster.model.columns import name_key
from samecluster.numerals import quoted
from samecluster.tables.cells import is_numeric
from samecluster.tables.context import Progress
from samecluster.tables.formats.stored import text_column
from samecluster.tables.messages import reading
from samecluster.tables.parts import RowQueue
from samecluster.tables.reader import Batch, distinct
from samecluster.tables.scan import ScannedFile
from samecluster.tables.sinks import OutputFormat, as_text, without_formula
from samecluster.tables.table import PathName, Table

Labeller = Callable[[Matrix], Labels]
Measurer = Callable[[Matrix], Mapping[str, NDArray[Any]]]


def write_labelled(
    table: Table,
    label: Labeller | Iterable[Labels],
    output: PathName | None,
    *,
    column: str = "cluster",
    names: Sequence[str] | None = None,
    measure: Measurer | None = None,
    progress: Progress | None = None,
    file_column: str | None = None,
    overwrite: bool = False,
) -> int:
    """Write every input row with its label.

    A blank row, or one dropped for a missing value, gets an empty label. If the input has `column`,
    the new one is numbered, and `table.notices` says so.

    Parameters
    ----------
    table : Table
        An open table. Of a sparse matrix or an AnnData, only the rows' labels and obs are written.
    label : callable, or iterable of arrays
        Maps an array of rows to their clusters. Or the clusters of all kept rows, in order and in
        stretches of any length. A negative one is written empty.
    output : path or None
        A .csv, .tsv, .gz or .parquet file, replaced only on success. None or "-" is CSV on
        standard output.
    column : str, default="cluster"
        The new column's name.
    names : sequence of str, optional
        To write in place of the clusters' ids.
    measure : callable, optional
        Maps an array of rows, which may be empty, to further columns: {name: array}.
    progress : callable, optional
        Called with the number of rows written so far.
    file_column : str, optional
        The name of a last column, which holds each row's file.
    overwrite : bool, default=False
        Replace a file that exists, unless it is one of the table's own.

    Returns
    -------
    int
        The number of rows written.

    Examples
    --------
    >>> from pathlib import Path
    >>> from samecluster.tables import open_table, write_labelled
    >>> _ = Path("shops.csv").write_text("shop,sales\\nNorth,1.50\\nSouth,9\\n")
    >>> with open_table("shops.csv") as table:
    ...     write_labelled(table, lambda rows: rows[:, 0] > 5, "labelled.csv")
    2
    >>> Path("labelled.csv").read_text().split()
    ['shop,sales,cluster', 'North,1.50,0', 'South,9,1']
    """
    target = "-" if output is None else os.fspath(output)
    form = OutputFormat.of(target, table.files[0].reader.delimiter)
    plan = _OutputColumns(table, form.parquet)
    as_cell: Callable[[str], str] = str if form.parquet else without_formula
    added = AddedColumns(table, label, column, names, measure, file_column, as_cell)
    schema = plan.schema
    for name, kind in added.fields:
        schema = _with_column(schema, as_cell(name), kind, table)
    n_written = 0
    if form.parquet and (text := next((f for f in table.files if not f.reader.typed), None)):
        parsed = text.reader.listed(text.numbers.values())
        table.notices.append(
            f"The Parquet output holds {parsed} as float64, without the input's spelling, and "
            "its other columns as text. CSV output keeps every cell as it was written."
        )

    if not form.parquet and {".", ","} <= {file.parser.decimal for file in table.files}:
        table.notices.append("The output mixes the files' decimal marks. Parquet would not.")

    def rows() -> Iterator[list[pa.Array]]:
        nonlocal n_written
        for file, sources in zip(table.files, plan.sources, strict=True):
            for batch, values, places, new in added.batches(file):
                with reading(file.reader.name):
                    own = plan.arrange(file, sources, batch, values)
                yield ([each.take(places) for each in own] if places.null_count else own) + new
                n_written += len(places)
                if progress is not None:
                    progress(n_written)

    if target == "-":
        table.refuse_overwrite("/dev/stdout")  # appended to an input with >>
        sys.stdout.flush()
        form.write(sys.stdout.buffer, schema, rows())
        sys.stdout.buffer.flush()
        return n_written
    try:
        table.refuse_overwrite(target)
        with atomic_write(target, "table", overwrite) as stream:
            form.write(stream, schema, rows())
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from error
    return n_written


@dataclass
class AddedColumns:
    """What `write_labelled` adds: the cluster, any measures, and any file, for every row read."""

    table: Table
    label: Labeller | Iterable[Labels]
    column: str
    names: Sequence[str] | None
    measure: Measurer | None
    file_column: str | None
    as_cell: Callable[[str], str] = str

    def __post_init__(self) -> None:
        self._ready = RowQueue(() if callable(self.label) else self.label)
        self._names = self.names and pa.array(map(self.as_cell, self.names))
        measured = self._measured(np.empty((0, len(self.table.columns))))
        self._of_rows = [(self.column, pa.string() if self.names else pa.int32())]
        self._of_rows += [(name, each.type) for name, each in measured.items()]
        self.fields = self._of_rows + (
            [(self.file_column, pa.string())] if self.file_column else []
        )

    def _measured(self, rows: Matrix) -> dict[str, pa.Array]:
        found = self.measure(rows) if self.measure else {}
        return {name: pa.array(each, from_pandas=True) for name, each in found.items()}

    def _of(self, values: Matrix, kept: Mask) -> list[pa.Array]:
        if not kept.any():
            return [pa.nulls(len(kept), kind) for _, kind in self._of_rows]
        rows = canonical(values[kept][:, : len(self.table.columns)])
        labels = self.label(rows) if callable(self.label) else self._ready.take(rows.shape[0])
        ids = pa.array(np.asarray(labels, np.int32), mask=np.asarray(labels) < 0)
        found = [self._names.take(ids) if self._names else ids, *self._measured(rows).values()]
        places = pa.array(np.cumsum(kept) - 1, mask=~kept)
        return [each.take(places) for each in found]

    def batches(
        self, file: ScannedFile
    ) -> Iterator[tuple[Batch, Matrix, pa.Array, list[pa.Array]]]:
        """Each batch, its numbers, each output row's place in it (null if blank), and the cells."""
        numbers = RowQueue(block for read in file.blocks for block in read())
        blanks = np.array(sorted(self.table.blank_rows.get(file.reader.name, ())), np.int64)
        source, n_left = text_column([self.as_cell(file.reader.name)]), file.n_rows
        for batch in file.reader.batches():
            values, n_left = numbers.take(batch.n_rows), n_left - batch.n_rows
            n_own = blanks.searchsorted(batch.row_numbers[-1]) if n_left else len(blanks)
            own, blanks = np.split(blanks, [n_own])
            order = np.insert(np.arange(batch.n_rows), batch.row_numbers.searchsorted(own), -1)
            places = pa.array(order, mask=order < 0)
            cells = [each.take(places) for each in self._of(values, file.kept(values))]
            files = [source.take(0 * order)] if self.file_column else []
            yield batch, values, places, cells + files

    def to_dict(self) -> dict[str, list[Any]]:
        found = [cells for file in self.table.files for *_, cells in self.batches(file)]
        columns = (pa.chunked_array(each).to_pylist() for each in zip(*found, strict=True))
        return dict(zip(dict(self.fields), columns, strict=True))


def _with_column(schema: pa.Schema, name: str, kind: pa.DataType, table: Table) -> pa.Schema:
    keys = distinct([name_key(each) for each in (*schema.names, name)])
    if (free := name + keys[-1].removeprefix(name_key(name))) != name:
        table.notices.append(
            f"The input has a column {quoted(name)} already, so the new one is {quoted(free)}."
        )
    return schema.append(pa.field(free, kind))


class _OutputColumns:
    """The columns of all files, side by side where their names or roles agree."""

    def __init__(self, table: Table, parquet: bool) -> None:
        self._parquet = parquet
        self.sources: list[dict[int, int]] = []  # for each file: output column → its column
        fields: list[pa.Field] = []
        kinds: list[list[pa.DataType]] = []
        places: dict[str | int, int] = {}
        first = table.files[0].reader
        metadata = _metadata(first.schema) if parquet and len(table.files) == 1 else None
        for file in table.files:
            reader = file.reader
            sources = {}
            roles = {index: role for role, index in enumerate(file.columns)}
            # A file without a header that is as wide as the first has the first's columns.
            is_alike = not reader.named and len(reader.names) == len(first.names)
            for index, key in enumerate(first.keys if is_alike else reader.keys):
                if index in reader.derived or (metadata and index == reader.range_index):
                    continue
                place = places.setdefault(roles.get(index, key), len(fields))
                if place == len(fields):
                    fields.append(reader.schema[index].with_name(reader.header[index]))
                    kinds.append([])
                parsed = parquet and roles.get(index) in file.numbers and not reader.typed
                kinds[place].append(pa.float64() if parsed else reader.schema[index].type)
                sources[place] = index
            self.sources.append(sources)
        names = [field.name for field in fields]
        if parquet:
            names = distinct([name or f"column_{i}" for i, name in enumerate(names, 1)])
        described = zip(names, kinds, fields, strict=True)
        self.schema = pa.schema(
            [pa.field(name, _common_type(k), metadata=f.metadata) for name, k, f in described],
            metadata,
        )

    def arrange(
        self, file: ScannedFile, sources: dict[int, int], batch: Batch, values: Floats
    ) -> list[pa.Array]:
        cells = list(batch.columns)
        if self._parquet and not file.reader.typed:
            for place, index in file.numbers.items():
                cells[index] = pa.array(values[:, place], from_pandas=True)
        arranged = []
        for place, kind in enumerate(self.schema.types):
            column = cells[sources[place]] if place in sources else pa.nulls(batch.n_rows, kind)
            if self._parquet and column.type != kind:
                column = as_text(column) if kind == pa.string() else column.cast(kind)
            arranged.append(column)
        return arranged


def _metadata(schema: pa.Schema) -> dict[bytes, bytes]:
    """The input's, but pandas must not take the names for integers, as the new one is not."""
    kept = dict(schema.metadata or {})
    with suppress(TypeError, ValueError):
        kept[b"pandas"] = json.dumps(schema.pandas_metadata | {"column_indexes": []}).encode()
    return kept


def _common_type(types: list[pa.DataType]) -> pa.DataType:
    try:
        schemas = [pa.schema([("value", kind)]) for kind in types]
        return pa.unify_schemas(schemas, promote_options="permissive")[0].type
    except pa.ArrowException:
        return pa.float64() if all(is_numeric(x) or x == pa.null() for x in types) else pa.string()
