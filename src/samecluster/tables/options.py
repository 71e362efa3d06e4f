"""How to read a table."""

import os
import re
from dataclasses import dataclass
from typing import Literal

from samecluster.errors import InputError, option
from samecluster.limits import FILE_FORMATS

GROUP_MARKS = " \u00a0\u202f\u2009'’"  # between thousands, besides the point and the comma
_DELIMITER = re.compile(r'[^"\r\n\0a-zA-Z0-9\x80-\U0010ffff]')
_CHOICES = {
    "missing": ("error", "drop", "impute", "skip"),
    "format": FILE_FORMATS,
    "decimal": (".", ","),
    "thousands": (".", ",", *GROUP_MARKS),
}


@dataclass(frozen=True)
class ReadOptions:
    """What to take from a table and how it is written. None means "work it out".

    Parameters
    ----------
    columns : tuple of str, optional
        These columns in this order, matched ignoring case and padding. By default, every numeric
        column, or a matrix's.
    weights : str, optional
        The column that holds row weights.
    missing : {"error", "drop", "impute", "skip"}, default="error"
        Whether to refuse a row with a blank, drop it, or keep it for a model with that setting.
    delimiter, decimal, thousands : str, optional
        The characters between cells, before decimals and between thousands.
    encoding : str, optional
        A Python codec name.
    header : bool, optional
        Whether the table starts with column names.
    skip_rows, skip_after_header, skip_footer : int, optional
        Rows that are not data: at the top of the file, below the column names, and at the end.
    sheet : str, optional
        A workbook's sheet, by name or by number from 1.
    format : str, optional
        csv, json, jsonl, parquet, arrow, npy, xlsx, image, arff, libsvm, mtx, spss, stata, sas,
        fcs or h5ad.
    spool_dir : path, optional
        Where temporary files go, instead of the system's temporary folder.
    groups : str, optional
        The column that names each row's subject.
    quotes : bool, optional
        Whether a quote (") can enclose a cell, or is a character like any other.
    layer : str, optional
        What to take from an AnnData in place of X: an entry of obsm or of layers, or "raw".
    strip_flags : bool, default=False
        Read a number with a flag, such as "8.1 p", as that number.

    Examples
    --------
    >>> from samecluster.tables import ReadOptions
    >>> ReadOptions(columns=("price", "weight"), thousands=".").decimal_mark
    ','
    """

    columns: tuple[str, ...] | None = None
    weights: str | None = None
    missing: Literal["error", "drop", "impute", "skip"] = "error"
    delimiter: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    skip_after_header: int = 0
    skip_footer: int | None = None
    sheet: str | None = None
    format: str | None = None
    spool_dir: str | os.PathLike[str] | None = None
    groups: str | None = None
    quotes: bool | None = None
    layer: str | None = None
    strip_flags: bool = False

    def __post_init__(self) -> None:
        if self.columns is not None and (isinstance(self.columns, str) or not self.columns):
            raise InputError(f"{option('columns')} takes a list of one or more column names.")
        for name, allowed in _CHOICES.items():
            if (value := getattr(self, name)) is not None and value not in allowed:
                choices = ", ".join(repr(choice) for choice in allowed if choice.isascii())
                raise InputError(f"{option(name)} takes one of {choices}, not {value!r}.")
        if self.decimal is not None and self.decimal == self.thousands:
            raise InputError(f"{option('decimal')} and {option('thousands')} must differ.")
        if self.delimiter is not None and not _DELIMITER.fullmatch(self.delimiter):
            raise InputError(
                f"{option('delimiter')} takes a mark, a tab or a space, not {self.delimiter!r}."
            )
        for name in ("skip_rows", "skip_after_header", "skip_footer"):
            if (getattr(self, name) or 0) < 0:
                raise InputError(f"{option(name)} cannot be negative.")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"{option('encoding', self.encoding)} is unknown. Try utf-8, utf-16 or cp1252."
                ) from None

    @property
    def keeps_blanks(self) -> bool:
        """Whether a blank in a clustered column is left for the model to deal with."""
        return self.missing in ("impute", "skip")

    @property
    def n_extras(self) -> int:
        """The columns that follow the clustered ones: groups, then weights."""
        return (self.groups is not None) + (self.weights is not None)

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark, if it was given or follows from the thousands mark."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")
