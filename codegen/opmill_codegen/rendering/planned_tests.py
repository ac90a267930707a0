"""Which tests an op gets."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from opmill_codegen.model import OpSpec


class PlannedTest(NamedTuple):
    title: str
    method: str
    """Of `Tester`."""
    arguments: tuple[str | int, ...] = ()


def differentiable_inputs(op: OpSpec) -> list[str]:
    return [*op.gradients, "weights"] if op.loss else list(op.gradients)


def inputs_with_hessians(op: OpSpec) -> list[str]:
    return [name for name in op.hessians if name in op.gradients]


def planned_tests(op: OpSpec) -> Iterator[PlannedTest]:
    yield PlannedTest("kernels match numpy", "kernels")
    for name in differentiable_inputs(op):
        yield PlannedTest(f"gradient of {name}", "gradient", (name,))
    for name in inputs_with_hessians(op):
        yield PlannedTest(f"hessian of {name}", "hessian", (name,))
    for index in range(len(op.examples)):
        yield PlannedTest(f"example {index + 1}", "example", (index,))
    for index, check in enumerate(op.checks):
        yield PlannedTest(f"refuses bad {' or '.join(check.subjects)}", "failed_check", (index,))
    yield PlannedTest("refuses wrong dtypes", "wrong_dtypes")
    for spec in op.inputs:
        if spec.rank is not None:
            yield PlannedTest(f"refuses wrong rank of {spec.name}", "wrong_rank", (spec.name,))
        if spec.name not in op.gradients:
            yield PlannedTest(f"refuses gradient of {spec.name}", "no_gradient", (spec.name,))
