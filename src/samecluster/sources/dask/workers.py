"""A connection to a running Dask scheduler, whose workers read the parts of files themselves."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, TypeVar

from distributed import Client, KilledWorker, Security, comm

from samecluster import version
from samecluster.errors import InputError
from samecluster.sources.base import Part
from samecluster.sources.dask.source import DaskSource, Partition, unique_name

Result = TypeVar("Result")

CONNECT_SECONDS = 5.0


class Workers:
    def __init__(self, client: Any) -> None:
        self._client = client

    @property
    def n_threads(self) -> int:
        return int(sum(self._client.nthreads().values()))

    def source(self, parts: Sequence[Part], n_columns: int) -> DaskSource:
        return DaskSource([Partition(part) for part in parts], n_columns, self._client)

    def run(self, jobs: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """Run picklable jobs on the workers and yield their results in order.

        Only a few run ahead, so that results do not pile up behind a slow consumer.
        """
        name, ahead = unique_name("job"), 2 * max(self.n_threads, 1)
        pending: deque[Any] = deque()
        for index, job in enumerate(jobs):
            pending.append(self._client.submit(job, key=(name, index)))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _installed_version() -> str:
    return version.__version__


def _require_same_version(client: Any) -> None:
    """Tasks name their code rather than carry it, and other code could give other bits."""
    try:
        found = {"The scheduler": client.run_on_scheduler(_installed_version)}
    except ImportError as error:
        found = {"The scheduler": error}
    for address, answer in client.run(_installed_version, on_error="return").items():
        if not isinstance(answer, OSError):  # a worker that has just left does no harm
            found[f"The worker at {address}"] = answer
    for who, answer in found.items():
        if answer != _installed_version():
            has = f"has version {answer}" if isinstance(answer, str) else f"says: {answer}"
            raise InputError(
                f"The scheduler and its workers all need samecluster {_installed_version()}. "
                f"{who} {has}."
            )


async def _require_answer(address: str) -> None:
    """A client's own timeout does not cover a port that accepts and then stays silent."""
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            security = Security().get_connection_args("client")
            link = await comm.connect(address, timeout=2 * CONNECT_SECONDS, **security)
            await link.close()
    except TimeoutError:
        raise OSError(f"no answer in {CONNECT_SECONDS:g} s") from None
    except Exception:
        return  # the client may have credentials that this lacks, or else names the cause


@contextmanager
def connect(address: str) -> Iterator[Workers]:
    """Connect to a scheduler. A failure of the cluster, now or later, becomes an InputError."""
    try:
        asyncio.run(_require_answer(address))
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, OverflowError, RuntimeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address!r}: {str(error).rstrip('.')}. "
            "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
        ) from error
    try:
        _require_same_version(client)
        yield Workers(client)
    except KilledWorker as error:
        raise InputError(
            "Workers died repeatedly on one part of the data. Their logs say why; the usual "
            "cause is too little memory."
        ) from error
    except (CancelledError, comm.CommClosedError) as error:
        raise InputError(
            f"The Dask scheduler at {address} was lost, or dropped the job."
        ) from error
    finally:
        client.close()
