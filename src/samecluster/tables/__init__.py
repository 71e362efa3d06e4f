"""Read tables as people save them, and write them back with a cluster column."""

from importlib import import_module
from typing import TYPE_CHECKING

from samecluster.tables.options import ReadOptions

if TYPE_CHECKING:
    from samecluster.tables.table import Table, open_table
    from samecluster.tables.writing import write_labelled

__all__ = ["ReadOptions", "Table", "open_table", "write_labelled"]

_MODULE_OF = {"Table": "table", "open_table": "table", "write_labelled": "writing"}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `--help` does not wait for NumPy and PyArrow.
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
