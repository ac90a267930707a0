"""Each kind of case, made small, agrees with the NumPy reference, whose gradients are by hand."""

from dataclasses import replace

import pytest
from tools.bench import _cases, _studies, _sweep, _worker
from tools.bench._reference import Reference

KINDS = [series.cases[0] for series in _sweep.all_series(seed=None)] + _studies.MODEL
SHAPES = {1: (37,), 2: (6, 9), 3: (3, 5, 4)}
CASES = [replace(case, shape=SHAPES[len(case.shape)]) for case in KINDS]


@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.parametrize("contender", ["opmill", "numpy", "torch"])
def test_results_match_the_reference(contender, case):
    ways = _worker.load(contender, case)
    assert ways
    for results in ways:
        Reference(case).check(results)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_all_data_start_at_the_same_place_in_a_cache_line(case):
    assert {array.ctypes.data % 64 for array in _cases.draw(case).arrays} == {16}


@pytest.mark.parametrize("case", _studies.SCALING + _studies.HESSIANS, ids=str)
def test_the_cases_without_peers_run(case):
    small = replace(case, shape=SHAPES[len(case.shape)])
    (results,) = _worker.load("opmill", small)
    Reference(small).check(results)
