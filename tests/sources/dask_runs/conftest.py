import os
from unittest import mock

import numpy as np
import pytest

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="session")
def rows():
    """Three clusters far from the origin, where sums in floating point depend on their order."""
    random = np.random.default_rng(5)
    centers = np.array([[0.0, 0.0, 0.0], [6.0, 1.0, -2.0], [-1.0, 7.0, 3.0]])
    rows = 1e6 + centers[random.integers(3, size=6000)] + random.normal(size=(6000, 3))
    rows.flags.writeable = False
    return rows


@pytest.fixture(scope="module")
def cluster():
    # Starting a worker sets variables such as OMP_NUM_THREADS in this process too.
    with (
        mock.patch.dict(os.environ),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            silence_logs=60,
        ) as cluster,
    ):
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2, timeout=120)
        yield client


@pytest.fixture
def gathered(cluster, monkeypatch):
    """The size in bytes of every result that a client fetches."""
    sizes, scheduler = [], cluster.scheduler
    gather = scheduler.handlers["gather"]

    async def measured(keys, serializers=None):
        sizes.extend(scheduler.tasks[key].nbytes for key in keys)
        return await gather(keys=keys, serializers=serializers)

    monkeypatch.setitem(scheduler.handlers, "gather", measured)
    return sizes
