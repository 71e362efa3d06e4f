"""The one interface between algorithms and data: send a kernel to the rows, and get its state.

Most states are sums. Some hold rows, up to a limit: a subsample, the few distinct rows of a small
table, or a grid's cell with one row in it. So a source bounds memory, and hides no row.
"""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from samecluster.arrays import Floats, Ints, Matrix, is_sparse
from samecluster.exact.sparse import dense, dense_slices
from samecluster.sources.blas import one_blas_thread

State = TypeVar("State")

CHUNK_VALUES = 1 << 18  # 2 MB of float64: large enough to hide Python's cost per chunk


class Chunk(NamedTuple):
    """Some rows, C-contiguous float64 and possibly read-only, with their weights if any.

    They are sparse only for a kernel whose `takes_sparse` is true, and float32 only for one whose
    `takes_single` is.
    `groups` holds a code for each row's subject. No model depends on it.
    """

    rows: Matrix
    weights: Floats | None = None
    groups: Floats | None = None

    @property
    def n_rows(self) -> int:
        return int(self.rows.shape[0])

    @property
    def weights_or_ones(self) -> Floats:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    def take(self, kept: Ints) -> "Chunk":
        return Chunk(*(None if part is None else part[kept] for part in self))

    def present(self) -> "Chunk":
        """Without the rows of weight zero, which count as absent."""
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))

    def without_absent_blanks(self) -> "Chunk":
        """A row of weight zero is absent, so a NaN or an infinity in it is no fault."""
        if self.weights is None or self.weights.all():
            return self
        absent = np.flatnonzero(self.weights == 0)
        with np.errstate(all="ignore"):
            absent = absent[~np.isfinite((self.rows[absent] * 0).sum(axis=1))]
        return self.take(np.delete(np.arange(self.n_rows), absent)) if len(absent) else self

    def dense_pieces(self) -> Iterator["Chunk"]:
        if not is_sparse(self.rows):
            yield self
            return
        for part, rows in dense_slices(self.rows):
            yield Chunk(rows, *(None if extra is None else extra[part] for extra in self[1:]))


class Kernel(Protocol[State]):
    """A picklable computation. If it decides a model, row order and chunking may not matter."""

    def start(self) -> State:
        """Return the state of no rows."""

    def add(self, state: State, chunk: Chunk) -> State:
        """Return `state`, which may be changed in place, with a chunk added."""

    def merge(self, left: State, right: State) -> State:
        """Return the state of both sets of rows. `left` may be changed in place."""


@dataclass(frozen=True)
class _TotalKernel:
    term: Callable[[Chunk], Any]
    merge: Callable[[Any, Any], Any]
    empty: Any
    takes_sparse = True

    def start(self) -> Any:
        return self.empty

    def add(self, state: Any, chunk: Chunk) -> Any:
        return self.merge(state, self.term(chunk))


class Source(ABC):
    """Rows that can be passed over any number of times."""

    n_columns: int

    @abstractmethod
    def reduce(self, kernel: Kernel[State]) -> State:
        """Run `kernel` over every row once."""

    def total(
        self, term: Callable[[Chunk], Any], merge: Callable[[Any, Any], Any] = add, empty: Any = 0.0
    ) -> Any:
        """Merge a picklable function of each chunk, which may be sparse. A sum's last bits vary."""
        return self.reduce(_TotalKernel(term, merge, empty))


Part = Callable[[], Iterable[Chunk]]
"""A picklable reader of one stretch of a data set. It can be called again for each pass."""


class PartSource(Source):
    """A source that streams its parts, such as files or row groups, through local threads."""

    def __init__(self, parts: Sequence[Part], n_columns: int, n_jobs: int | None = None) -> None:
        self.parts = parts
        self.n_columns = n_columns
        self.n_jobs = n_jobs

    def chunks(self) -> Iterator[Chunk]:
        for part in self.parts:
            yield from part()

    def reduce(self, kernel: Kernel[State]) -> State:
        return reduce_chunks(kernel, self.chunks(), thread_count(self.n_jobs))


def chunk_rows(n_columns: int) -> int:
    """How many rows a chunk of this width should hold."""
    return max(256, min(1 << 16, CHUNK_VALUES // max(n_columns, 1)))


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`: None and -1 mean all cores, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) + 1 + (n_jobs or -1))


def feed(kernel: Kernel[State], state: State, chunk: Chunk) -> State:
    """Add a chunk in a form that the kernel takes."""
    chunk = chunk.without_absent_blanks()
    if chunk.rows.dtype == np.float32 and not getattr(kernel, "takes_single", False):
        chunk = chunk._replace(rows=dense(chunk.rows))
    if chunk.n_rows:
        for piece in [chunk] if getattr(kernel, "takes_sparse", False) else chunk.dense_pieces():
            state = kernel.add(state, piece)
    return state


def reduce_chunks(kernel: Kernel[State], chunks: Iterable[Chunk], threads: int = 1) -> State:
    """Feed `chunks` to `kernel`. Each thread holds one chunk and one state at a time."""
    queue = iter(chunks)
    lock = threading.Lock()
    stop = threading.Event()

    def work() -> State:
        try:
            state = kernel.start()
            while not stop.is_set():
                with lock:
                    chunk = next(queue, None)
                if chunk is None:
                    break
                state = feed(kernel, state, chunk)
            return state
        finally:
            stop.set()  # an error or Ctrl-C in one thread ends the others

    if threads == 1:
        return work()
    with one_blas_thread(), ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(work) for _ in range(threads - 1)]
        own = work()
        return reduce(kernel.merge, (other.result() for other in others), own)
