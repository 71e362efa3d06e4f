"""One sheet of a workbook, read by Calamine."""

from collections.abc import Iterator
from itertools import chain, islice

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from samecluster.errors import InputError
from samecluster.model.columns import name_key
from samecluster.tables.formats.body import data_rows
from samecluster.tables.formats.layout import SAMPLE_ROWS, find_layout
from samecluster.tables.formats.stored import BATCH_CELLS, BatchStore, batch_of, cell_text
from samecluster.tables.inputs import Input
from samecluster.tables.messages import listing, quoted, reading
from samecluster.tables.reader import Batch, Context, EmptyFileError, Reader
from samecluster.tables.spelling import is_number


def read(file: Input, context: Context) -> Reader:
    with reading(file.name, CalamineError), file.plain_path(context.workspace).open("rb") as stream:
        workbook = CalamineWorkbook.from_filelike(stream)
        return SheetReader(file.name, _choose_sheet(file.name, workbook, context), context)


class SheetReader(Reader):
    has_layout = True

    def __init__(self, name: str, sheet: CalamineSheet, context: Context) -> None:
        skip, decimal = context.options.skip_rows or 0, context.options.decimal_mark
        rows = (
            [_cell_text(value, decimal) for value in row]
            for row in islice(sheet.iter_rows(), skip, None)
        )
        top = list(islice(rows, SAMPLE_ROWS))
        layout = find_layout(name, top, context)
        super().__init__(name, layout.header, layout.width)
        self.index_columns = layout.index_columns
        body = self._batched(chain(top[layout.first_row :], rows), skip + layout.first_row + 1)
        self._store = BatchStore(context.workspace.new_path(), data_rows(name, body, context))

    def batches(self) -> Iterator[Batch]:
        return self._store.batches(len(self.names))

    def _batched(self, rows: Iterator[list[str]], number: int) -> Iterator[Batch]:
        width = len(self.names)
        while some := list(islice(rows, max(64, BATCH_CELLS // width))):
            yield batch_of(some, range(number, number + len(some)), width)
            number += len(some)


def _cell_text(value: object, decimal: str | None) -> str:
    text = cell_text(value, decimal)
    # A workbook has only floats, and shows the whole ones without decimals.
    return text.removesuffix(f"{decimal or '.'}0") if isinstance(value, float) else text


def _choose_sheet(name: str, workbook: CalamineWorkbook, context: Context) -> CalamineSheet:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if (wanted := context.options.sheet) is None:
        candidates = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        numbered = [title for number, title in enumerate(names, 1) if str(number) == str(wanted)]
        candidates = [title for title in names if name_key(title) == name_key(str(wanted))]
        candidates = (candidates or numbered)[:1]
        if not candidates:
            raise InputError(f"{name} has no --sheet {wanted!r}. Its sheets are {listing(names)}.")
    # A cover sheet often comes first, so a sheet with numbers is preferred.
    for suits in (_has_numbers, lambda sheet: sheet.start is not None):
        if sheet := next(filter(suits, map(workbook.get_sheet_by_name, candidates)), None):
            break
    else:
        raise EmptyFileError(name)
    if others := [title for title in candidates if title != sheet.name]:
        context.notes.warn(
            f"read sheet {quoted(sheet.name)}, not {listing(others)}. Choose with --sheet.", name
        )
    return sheet


def _has_numbers(sheet: CalamineSheet) -> bool:
    top = islice(sheet.iter_rows(), SAMPLE_ROWS) if sheet.start is not None else ()
    return any(is_number(str(value)) for row in top for value in row)
