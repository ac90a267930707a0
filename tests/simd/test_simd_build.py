"""What the compilers make of the headers, and that the coefficients are the tool's."""

import platform
import re

import pytest
from tools.vector_maths import derive
from tools.vector_maths.harness import TARGETS
from tools.vector_maths.sweep import Sweeper

BY_NAME = {target.name: target for target in TARGETS}

# Instructions that compare, or compute with, a single x86 lane.
SCALAR_INSTRUCTION = re.compile(r"\tv?(?:u?comi|add|sub|mul|div|min|max)s[sd]\b|\tcmov|\tv?pextr")
STRAIGHT_LINE = "exp|exp_nonpositive|expm1|log|log1p|log1p_unit|tanh|erf|erfc|logical_and|floor"


def test_coefficients_are_up_to_date():
    assert derive.HEADER.read_text(encoding="utf-8") == derive.header_text()


@pytest.mark.parametrize("bits", [32, 64, 0])
@pytest.mark.parametrize("name", ["gcc-avx512", "clang-avx512", "gcc-arm"])
def test_compiles_without_warnings_even_where_it_cannot_run(name, bits, tmp_path):
    target = BY_NAME[name]
    if not target.compiles:
        pytest.skip(f"this machine cannot compile for {name}")
    output = target.compile("harness.c", tmp_path / "harness", f"-DOPMILL_BITS={bits}")
    assert output.stat().st_size


@pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86 assembly")
@pytest.mark.parametrize("bits", [32, 64])
def test_gcc_keeps_whole_vectors_on_sse2(bits, tmp_path):
    target = BY_NAME["gcc-baseline"]
    if not target.compiles:
        pytest.skip("needs GCC")
    listing = target.compile("harness.c", tmp_path / "harness.s", "-S", f"-DOPMILL_BITS={bits}")
    pattern = rf"^(apply_(?:{STRAIGHT_LINE})|om_mixed_power):(.*?)\.cfi_endproc"
    bodies = dict(re.findall(pattern, listing.read_text(), re.DOTALL | re.MULTILINE))
    assert len(bodies) == STRAIGHT_LINE.count("|") + 2
    assert [name for name, body in bodies.items() if SCALAR_INSTRUCTION.search(body)] == []


def test_the_sweep_finds_the_error_of_exp(tmp_path):
    target = BY_NAME["gcc-baseline"]
    if not target.runs:
        pytest.skip("needs GCC")
    (found,) = Sweeper([target], tmp_path)("exp", step=4099)
    assert 0.5 < found.worst_error <= 4
    assert found.wrong_flags == 0
