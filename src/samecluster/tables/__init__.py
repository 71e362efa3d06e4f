"""Read tables as people save them, and write them back with a cluster column."""

from samecluster.tables.options import ReadOptions
from samecluster.tables.table import Table, open_table
from samecluster.tables.writing import write_labelled

__all__ = ["ReadOptions", "Table", "open_table", "write_labelled"]
