"""Quotes as people and programs write them, brought to the one form that Arrow reads."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samecluster.tables.cells import matches, text_bytes
from samecluster.tables.spelling import is_number


def requoted(text: str, delimiter: str, quotes: bool | None) -> str:
    """Drop the padding before a quoted cell, and protect quotes that are part of a cell's text."""
    if '"' not in text:
        return text
    ends = f"\\x{ord(delimiter):02x}\r\n"
    start, rest = f"(?<![^{ends}])", f"[^{ends}]*"
    if quotes is False:
        return re.sub(f'{start}"{rest}', lambda cell: _enclosed(cell[0]), text)
    closed_early = f'"[^"{ends}]+"'  # "Blue" (remaster)
    odd = f'(^|[{ends}])( +"([^"]|"[{ends}]|"")|{closed_early}[^"{ends}])'
    if delimiter == " " or not matches(pa.array([text.encode("utf-8", "replace")]), odd)[0]:
        return text
    sound = f'"(?:[^"]|"")*+(?:" *(?=[{ends}])|\\Z)'
    padded = f' +("(?:[^"\r\n]|"")*+") *(?=[{ends}])'
    return re.sub(
        f"{start}(?:{sound}|{padded}|({closed_early}{rest}))",
        lambda cell: _enclosed(cell[2]) if cell[2] else cell[1] or cell[0],
        text,
    )


def _enclosed(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def swallowing_row(columns: list[pa.Array], delimiter: str) -> int | None:
    """The first row whose lines would each be a whole row, with numbers, were it not for quotes."""
    for column in columns:
        if len(columns) == 1 or not any(map(text_bytes(column).__contains__, b"\r\n")):
            continue
        is_wide = np.asarray(pc.count_substring(column, delimiter)) >= len(columns) - 1
        for row in np.flatnonzero(is_wide & matches(column, "[\r\n]")).tolist():
            text = delimiter.join(each[row].as_py() for each in columns)
            lines = [line.split(delimiter) for line in re.split("[\r\n]+", text)]
            if all(len(line) == len(columns) for line in lines) and any(
                all(map(is_number, cells)) for cells in zip(*lines, strict=True)
            ):
                return int(row)
    return None
