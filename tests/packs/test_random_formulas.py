"""A compiled sample of the random formulas agrees with their NumPy evaluation."""

import pytest

from opmill_codegen.testing import Tester
from random_specs import random_pack

SEEDS = range(3)


@pytest.mark.parametrize("seed", SEEDS)
def test_values_gradients_and_hessians(load_text, seed):
    pack = load_text(random_pack(SEEDS))
    tester = Tester(pack.__name__, f"random_{seed}")
    assert "x" in tester.spec.hessians
    tester.kernels()
