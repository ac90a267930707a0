"""Scratch memory and freed results are kept from call to call, which spares each its faults."""

import os

import pytest

from command_line import output_of, python

CALLS = 100
PROGRAM = """
import resource
import numpy as np
import opmill
from opmill import ops

opmill.set_num_threads(1)
rng = np.random.default_rng(0)
x = rng.random({shape}, np.float32)
faults = []
for _ in range(2 * {calls}):
    {call}
    faults.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt)
print(faults[-1] - faults[{calls}])
"""


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitiser reuses no freed memory")
@pytest.mark.parametrize(
    ("call", "shape"),
    [
        ("ops.layer_norm(x, axis=0)", (500, 500)),
        ("ops.layer_norm(x, axis=0)", (40_000, 8)),
        ("ops.negative(x[: rng.integers(100, 200)])", (200, 500)),
        ("[ops.negative(x) for _ in range(20)]", (200, 500)),
    ],
)
def test_repeated_calls_fault_in_no_new_pages(call, shape, tmp_path):
    """With a fixed threshold, glibc hands every large block back to the system."""
    program = PROGRAM.format(call=call, shape=shape, calls=CALLS)
    assert int(output_of(python(program, tmp_path, MALLOC_MMAP_THRESHOLD_=131072))) < CALLS
