"""The edge cases behind the table in docs/numerics.md, and those of opmill's own conventions."""

import builtins

import pytest
from tools.edge_table.cases import Answer, Case, ask_opmill, read_cases

CASES = read_cases()
KNOWN_LIMIT = pytest.mark.xfail(strict=True, reason="a limit that docs/numerics.md states")


@pytest.mark.parametrize(
    "case",
    [pytest.param(it, marks=[KNOWN_LIMIT] * it.wrong) for it in CASES if not it.raises],
    ids=str,
)
def test_the_answer_is_right(case):
    answer = ask_opmill(case)
    assert case.fault(answer) is None
    assert {array.dtype.name for array in (answer.value, *answer.gradients.values())} == {
        case.dtype
    }


@pytest.mark.parametrize("case", [case for case in CASES if case.raises], ids=str)
def test_the_refusal_names_the_op(case):
    with pytest.raises(getattr(builtins, case.raises), match=case.op):
        ask_opmill(case)


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (Answer(1.0001, {"x": [2e-9]}), "value 1.0001, not 1"),
        (Answer(1, {"x": [0]}), "gradient 0, not 2e-09"),
        (Answer([1], {}), "value of shape (1,), not ()"),
    ],
)
def test_a_wrong_answer_is_described(answer, fault):
    assert Case("f", "", "float32", {}, out=1, grads={"x": [2e-9]}).fault(answer) == fault
