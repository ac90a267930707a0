"""Two worker processes, and arrays four times their memory."""

import dask
import dask.array as da
import distributed
import numpy as np
import pytest

import opmill
from opmill import ops

WORKERS, MEMORY_LIMIT = 2, 256 * 2**20
SIZE = 4 * WORKERS * MEMORY_LIMIT // 8
CHUNK = 2**20


@pytest.fixture(scope="module")
def client(pack_cache):
    # One death of a worker is a failure, not something to retry.
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=MEMORY_LIMIT,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            env={"OPMILL_CACHE": pack_cache},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def ramp():
    return da.arange(SIZE, chunks=CHUNK, dtype=np.float64)


SUM_OF_SQUARES = (SIZE - 1) * SIZE * (2 * SIZE - 1) // 6


def test_norm2(client, ramp):
    assert ops.norm2(ramp).compute() == pytest.approx(SUM_OF_SQUARES**0.5, rel=1e-14)


def test_var(client, ramp):
    assert ops.var(ramp).compute() == pytest.approx((SIZE**2 - 1) / 12, rel=1e-14)


def test_a_weighted_loss_and_its_gradient(client, ramp):
    both = opmill.value_and_grad(ops.absolute_difference)
    loss, gradient = both(da.zeros_like(ramp), ramp, ramp, reduction="mean_by_weight")
    loss, total = da.compute(loss, gradient.sum())
    assert loss == pytest.approx(SUM_OF_SQUARES / (SIZE * (SIZE - 1) // 2), rel=1e-14)
    assert total == pytest.approx(1, rel=1e-12)


def test_a_users_op_on_persisted_chunks(client, user_ops):
    x = da.random.default_rng(0).random((4, 6), chunks=2).persist()
    with dask.config.set({"opmill.reread-above": 0}):
        result = user_ops.spread(x, 2.0) + user_ops.spread(x + 1, 2.0)
    expected = user_ops.spread(x.compute(), 2.0) + user_ops.spread(x.compute() + 1, 2.0)
    np.testing.assert_allclose(result.compute(), expected, rtol=1e-12)
