"""A source whose passes run as Dask graphs: one task a partition, then a tree of merges."""

import pickle
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple, cast
from uuid import uuid4

from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from samecluster.sources.base import Chunk, Kernel, Source, State, reduce_chunks

FAN_IN = 8  # states that one task merges


class Partition(NamedTuple):
    """A picklable reader of chunks, and the lazy values that it is called with on a worker."""

    read: Callable[..., Iterable[Chunk]]
    inputs: tuple[Delayed, ...] = ()


def unique_name(step: str) -> str:
    return f"samecluster-{step}-{uuid4().hex}"


# States travel as bytes. A merge may change both of its arguments, and Dask hands the same
# objects to a task that it runs again, so live states would be counted twice.
def _sum_partition(
    kernel: Kernel[Any], read: Callable[..., Iterable[Chunk]], *inputs: Any
) -> bytes:
    return pickle.dumps(reduce_chunks(kernel, read(*inputs)))


def _merge_states(kernel: Kernel[Any], *states: bytes) -> bytes:
    return pickle.dumps(reduce(kernel.merge, map(pickle.loads, states)))


class DaskSource(Source):
    """One or more partitions. Without a `client`, Dask chooses the scheduler as it usually does."""

    def __init__(self, partitions: Sequence[Partition], n_columns: int, client: Any = None) -> None:
        self.partitions = partitions
        self.n_columns = n_columns
        self.client = client

    def graph(self, kernel: Kernel[State]) -> Delayed:
        """One pass, not yet run. Its value is the pickled state of all rows."""
        sums, merges = unique_name("sum"), unique_name("merge")
        tasks = {}
        # The kernel is bound into each task. As a shared input it would draw them to one worker.
        for index, (read, inputs) in enumerate(self.partitions):
            key, values = (sums, index), [TaskRef(lazy.key) for lazy in inputs]
            tasks[key] = Task(key, partial(_sum_partition, kernel, read), *values)
        level = list(tasks)
        while len(level) > 1:
            groups = [level[start : start + FAN_IN] for start in range(0, len(level), FAN_IN)]
            level = [(merges, len(tasks) + index) for index in range(len(groups))]
            for key, group in zip(level, groups, strict=True):
                tasks[key] = Task(key, partial(_merge_states, kernel), *map(TaskRef, group))
        needed = [lazy for partition in self.partitions for lazy in partition.inputs]
        return Delayed(level[0], HighLevelGraph.from_collections(sums, tasks, needed), layer=sums)

    def reduce(self, kernel: Kernel[State]) -> State:
        return cast(State, pickle.loads(self.graph(kernel).compute(scheduler=self.client)))
