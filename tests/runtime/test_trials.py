"""A call that about fills the last-level cache tries both kinds of store, for the same bits."""

from functools import partial

import numpy as np
import pytest

import opmill
from opmill import ops

CALLS_PAST_A_TRIAL = 14


def norm_gradient(x, y):
    return partial(opmill.vjp(ops.norm2, x, axis=1)[1], y[:, 0].copy())


def into_a_slice(x, y):
    room = np.zeros(x.size + 3, x.dtype)

    def call():
        room[:] = 0
        ops.tanh(x, out=room[1:-2].reshape(x.shape))
        return room

    return call


def loss_and_gradient(x, y):
    rows = len(x) * 2 // 3
    fused = opmill.value_and_grad(ops.mean_squared_error)
    return lambda: np.append(*fused(x[:rows], y[:rows]))


CALLS = {
    "map": lambda x, y: partial(ops.gelu, x),
    "rows": lambda x, y: partial(ops.layer_norm, x, y[0], y[1]),
    "columns": lambda x, y: partial(ops.normalize, x, axis=0),
    "memo": norm_gradient,
    "unaligned": into_a_slice,
    "totals": loss_and_gradient,
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    ("shape", "dtype"), [((4096, 768), np.float32), ((997, 2501), np.float64)], ids=str
)
def test_no_call_differs_from_the_first(name, shape, dtype):
    x, y = np.random.default_rng(0).random((2, *shape), dtype) - 0.5
    call = CALLS[name](x, y)
    first = call().copy()
    for _ in range(CALLS_PAST_A_TRIAL):
        result = call()
        assert np.array_equal(result, first)
        result.fill(np.nan)  # its memory may serve the next call
