"""Sources that wrap another one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

from samecluster.sources.base import Chunk, Kernel, Source, State, feed


@dataclass(frozen=True)
class _MappedKernel(Generic[State]):
    inner: Kernel[State]
    change: Callable[[Chunk], Chunk]
    takes_sparse: bool

    def start(self) -> State:
        return self.inner.start()

    def add(self, state: State, chunk: Chunk) -> State:
        return feed(self.inner, state, self.change(chunk))

    def merge(self, left: State, right: State) -> State:
        return self.inner.merge(left, right)


@dataclass(eq=False)
class MappedSource(Source):
    """Another source seen through a picklable function, which runs where the rows are."""

    inner: Source
    change: Callable[[Chunk], Chunk]
    n_columns: int
    takes_sparse: bool = False

    def reduce(self, kernel: Kernel[State]) -> State:
        return self.inner.reduce(_MappedKernel(kernel, self.change, self.takes_sparse))


def _unchanged(chunk: Chunk) -> Chunk:
    return chunk


def in_dense_pieces(source: Source) -> Source:
    """For a pass that makes its rows dense: sparse ones then come a few megabytes at a time."""
    return MappedSource(source, _unchanged, source.n_columns)


class WatchedSource(Source):
    """Another source that reports the end of each pass, for progress displays."""

    def __init__(self, inner: Source, on_pass: Callable[[], None]) -> None:
        self.inner = inner
        self.on_pass = on_pass
        self.n_columns = inner.n_columns

    def reduce(self, kernel: Kernel[State]) -> State:
        result = self.inner.reduce(kernel)
        self.on_pass()
        return result
