"""Large results have an allocator of their own, and are ordinary arrays all the same."""

import contextvars

import numpy as np
import pytest
from numpy._core.multiarray import get_handler_name

from opmill import ops

LARGE = np.arange(10_000.0)


def test_a_large_result_is_aligned_and_owns_its_memory():
    result = ops.negative(LARGE)
    assert (get_handler_name(result), result.ctypes.data % 64, result.base) == ("opmill", 0, None)
    result.resize(20_000, refcheck=False)
    assert np.array_equal(result, np.append(-LARGE, np.zeros(10_000)))


def test_the_callers_context_stays_even_if_memory_runs_out():
    before = dict(contextvars.copy_context()), get_handler_name()
    with np.errstate(over="raise"):
        ops.negative(LARGE)
        with pytest.raises(MemoryError):
            ops.negative(np.broadcast_to(1.0, 2**57))
        assert np.geterr()["over"] == "raise"
    assert (dict(contextvars.copy_context()), get_handler_name()) == before
