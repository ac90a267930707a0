"""The kernels of an op that is no loss."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from opmill_codegen.algebra.graph import Level, symbol, walk
from opmill_codegen.algebra.primitives import PRIMITIVES
from opmill_codegen.algebra.simplify import ONE, build
from opmill_codegen.lowering.kernel import (
    Kernel,
    Output,
    as_joint_parameters,
    cost_of_all,
    cost_per_element,
    gradient_kernel,
    has_few_inputs,
    hessian_kernels,
    names_of,
)
from opmill_codegen.model import OpSpec, parameters_of

_CHEAP_GRADIENT = 48
_DEAR_SHARE = PRIMITIVES["exp"].cost
_MOST_JOINT_GRADIENTS = 4


def plain_kernels(op: OpSpec) -> Iterator[Kernel]:
    inputs = tuple(spec.node for spec in op.inputs)
    checks = tuple(check.condition for check in op.checks)
    result = Output(op.forward, op.result_level)
    value = Kernel("value", "the value", inputs, (result,), checks=checks, names=names_of(op))
    yield value
    backward = replace(value, operands=(*inputs, op.dout), checks=(), follows_value=True)
    gradients = [
        gradient_kernel(op, backward, spec) for spec in op.inputs if spec.name in op.gradients
    ]
    yield from gradients
    if op.axis is None and len(inputs) > 1:
        yield from (_summed(kernel) for kernel in gradients if _is_worth_summing(kernel))
    if has_few_inputs(op) and _are_worth_joining(op, gradients):
        yield _joint(op, gradients)
    if has_few_inputs(op) and op.axis is None:
        yield from _joint_parameters(op, backward, gradients)
    yield from hessian_kernels(op, value, ONE)


def _share_costly_work(outputs: list[Output]) -> bool:
    apart = sum(cost_per_element([output.node]) for output in outputs)
    return apart - cost_per_element([output.node for output in outputs]) >= _DEAR_SHARE


def _joint_parameters(op: OpSpec, base: Kernel, gradients: list[Kernel]) -> Iterator[Kernel]:
    """For an elementwise model, whose first input is the data that its others are fitted to."""
    specs = parameters_of(op)
    by_name = {kernel.name: kernel.outputs[0] for kernel in gradients}
    outputs = [by_name[f"grad:{spec.name}"] for spec in specs]
    if _share_costly_work(outputs):
        yield as_joint_parameters(op, base, specs, outputs)


def _are_worth_joining(op: OpSpec, gradients: list[Kernel]) -> bool:
    """Whether a few gradients, all of elements, would each read the same array. Without rows they
    must also share costly work, as each of them takes just one pass.
    """
    outputs = [gradient.outputs[0] for gradient in gradients]
    is_few = 1 < len(outputs) <= _MOST_JOINT_GRADIENTS
    if not is_few or any(output.level < Level.ELEMENT for output in outputs):
        return False
    if op.axis is None:
        return _share_costly_work(outputs)
    readers = Counter(node for output in outputs for node in set(walk([output.node])))
    return any(readers[node] > 1 for node in gradients[0].operands if node.level is Level.ELEMENT)


def _joint(op: OpSpec, gradients: list[Kernel]) -> Kernel:
    """The gradient of an input that rows usually share is added to that of the rows before."""
    specs = [spec for spec in op.inputs if spec.name in op.gradients]
    outputs = [gradient.outputs[0] for gradient in gradients]
    sums = {
        place: symbol(f"<{spec.name} so far>", Level.ELEMENT)
        for place, spec in enumerate(specs)
        if spec.is_usually_shared and op.axis is not None
    }
    for place, so_far in sums.items():
        outputs[place] = Output(build("add", so_far, outputs[place].node), Level.ELEMENT, so_far)
    return replace(
        gradients[0],
        name="joint_grad",
        summary="all the gradients at once",
        operands=(*gradients[0].operands, *sums.values()),
        outputs=tuple(outputs),
        is_optional=True,
    )


def _is_worth_summing(gradient: Kernel) -> bool:
    """Whether storing its terms, to sum them afterwards, would be much of the work."""
    formula = gradient.outputs[0].node
    return formula.level is Level.ELEMENT and cost_of_all([formula]) <= _CHEAP_GRADIENT


def _summed(gradient: Kernel) -> Kernel:
    """For an input that was broadcast. The axes that it lacks make up a row."""
    return replace(
        gradient,
        name=f"summed_{gradient.name}",
        summary=f"{gradient.summary}, summed where that was broadcast",
        outputs=(Output(build("sum", gradient.outputs[0].node), Level.ROW),),
        follows_value=False,
        adds_rows=True,
    )
