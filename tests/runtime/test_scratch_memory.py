"""Scratch memory is kept from call to call, which spares each its page faults."""

import os
import subprocess
import sys

import pytest

CALLS = 100
PROGRAM = f"""
import resource, sys
import numpy as np
import opmill

opmill.set_num_threads(1)
x = np.random.default_rng(0).random(tuple(map(int, sys.argv[1:])), np.float32)
faults = []
for _ in range(2 * {CALLS}):
    opmill.ops.layer_norm(x, axis=0)
    faults.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt)
print(faults[-1] - faults[{CALLS}])
"""


@pytest.mark.parametrize("shape", [(500, 500), (40_000, 8)])
def test_tiles_that_are_read_in_place_fault_in_no_new_pages(shape):
    returning_memory = os.environ | {"MALLOC_MMAP_THRESHOLD_": "131072"}
    command = [sys.executable, "-c", PROGRAM, *map(str, shape)]
    assert int(subprocess.check_output(command, env=returning_memory)) < CALLS
