"""A file of a partitioned table, whose folders, such as year=2024, hold some of its columns."""

from collections.abc import Iterator, Sequence
from urllib.parse import unquote

import pyarrow as pa

from samecluster.tables.reader import Batch, Blocks, Reader


class PartitionReader(Reader):
    """Like row labels, those columns are text, and are clustered only if they are named."""

    def __init__(self, inner: Reader, folders: Sequence[str]) -> None:
        pairs = (map(unquote, folder.split("=", 1)) for folder in folders)
        added = {key: value for key, value in pairs if not inner.matcher.candidates(key)}
        super().__init__(inner.name, [*inner.header, *added], len(inner.names) + len(added))
        self._inner = inner
        self._values = [x.replace("__HIVE_DEFAULT_PARTITION__", "") for x in added.values()]
        for fact in ("typed", "has_layout", "delimiter", "range_index", "derived"):
            setattr(self, fact, getattr(inner, fact))
        self.index_columns = inner.index_columns.union(range(len(inner.names), len(self.names)))
        fields = [*inner.schema, *((key, pa.string()) for key in added)]
        self.schema = pa.schema(fields, inner.schema.metadata)

    def batches(self) -> Iterator[Batch]:
        for columns, numbers in self._inner.batches():
            yield Batch(columns + [pa.repeat(x, len(numbers)) for x in self._values], numbers)

    def blocks(self, columns: Sequence[int]) -> list[Blocks] | None:
        return self._inner.blocks(columns) if max(columns) < len(self._inner.names) else None
