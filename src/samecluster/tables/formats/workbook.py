"""One sheet of a workbook, read by Calamine."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from samecluster.errors import InputError, option
from samecluster.model.columns import name_key
from samecluster.numerals import listing, quoted
from samecluster.tables.context import Context
from samecluster.tables.formats.body import data_rows
from samecluster.tables.formats.stored import StoredReader, cell_text
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.reader import Batch, EmptyFileError
from samecluster.tables.sniffing.layout import SAMPLE_ROWS, find_layout
from samecluster.tables.spelling import is_number

_ERROR = re.compile(rb'(<(?:\w+:)?c\b[^<>]* t=)"e"')


class SheetReader(StoredReader):
    has_layout = True

    def __init__(self, file: Input, context: Context) -> None:
        self._context = context
        decimal = context.options.decimal_mark
        with reading(file.name, CalamineError, RuntimeError, ValueError):
            workbook = CalamineWorkbook.from_filelike(_with_errors_as_text(file))
            sheet = _choose_sheet(file.name, workbook, context)
            skip = max(context.options.skip_rows or 0, (sheet.start or (0,))[0])
            rows = ([_cell_text(v, decimal) for v in row] for row in _rows(file.name, sheet, skip))
            top = list(islice(rows, SAMPLE_ROWS))
            header, width, first = find_layout(file.name, top, context)
            super().__init__(file.name, header, width)
            body = enumerate(chain(top[first:], rows), skip + first + 1)
            self.store(context.new_path(), body)

    def batches(self) -> Iterator[Batch]:
        return data_rows(self.name, super().batches(), self._context)


def _with_errors_as_text(file: Input) -> io.BytesIO:
    """Calamine gives #N/A as an empty cell, so a row of them would pass for a blank row."""
    with file.open() as stream:
        given, changed = io.BytesIO(stream.read()), io.BytesIO()
    if not given.getvalue().startswith(b"PK"):
        return given
    with zipfile.ZipFile(given) as book, zipfile.ZipFile(changed, "w") as copy:
        for member in filter(None, book.namelist()):
            part = book.read(member)
            copy.writestr(member, _ERROR.sub(rb'\1"str"', part) if b't="e"' in part else part)
    return io.BytesIO(changed.getvalue())


def _rows(name: str, sheet: CalamineSheet, skip: int) -> Iterator[Sequence[object]]:
    try:
        yield from islice(sheet.iter_rows(), skip, None)
    except OverflowError as error:
        raise InputError(
            f"{name}, sheet {quoted(sheet.name)}: a number is too large for its cell's date or "
            f"time format ({error}). Give that column a number format."
        ) from None


def _cell_text(value: object, decimal: str | None) -> str:
    text = cell_text(value, decimal)
    # A workbook has only floats, and shows the whole ones without decimals.
    return text.removesuffix(f"{decimal or '.'}0") if isinstance(value, float) else text


def _choose_sheet(name: str, workbook: CalamineWorkbook, context: Context) -> CalamineSheet:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    numbered = {str(number): title for number, title in enumerate(names, 1)}
    known = numbered | {name_key(title): title for title in names}
    wanted = context.options.sheet
    if wanted is None and name_key(str(context.remembered.get("sheet", ""))) in known:
        wanted = context.recall("sheet")
    if wanted is None:
        candidates = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    elif (key := name_key(str(wanted))) in known:
        candidates = [known[key]]
    else:
        raise InputError(f"{name} has no sheet {wanted!r}. Its sheets are {listing(names)}.")
    # A cover sheet often comes first, so a sheet with numbers is preferred.
    for suits in (partial(_has_numbers, name), lambda sheet: sheet.start is not None):
        if sheet := next(filter(suits, map(workbook.get_sheet_by_name, candidates)), None):
            break
    else:
        raise EmptyFileError(name)
    if others := [title for title in candidates if title != sheet.name]:
        advice = f"Choose with {option('sheet')}."
        context.warn(f"read sheet {quoted(sheet.name)}, not {listing(others)}. {advice}", name)
    return sheet


def _has_numbers(name: str, sheet: CalamineSheet) -> bool:
    top = islice(_rows(name, sheet, sheet.start[0]), SAMPLE_ROWS) if sheet.start is not None else ()
    return any(is_number(str(value)) for row in top for value in row)
