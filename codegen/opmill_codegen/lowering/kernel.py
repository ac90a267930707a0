"""What a kernel computes, and the steps from which losses and other ops both build theirs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from opmill_codegen.algebra.graph import Level, Node, rewrite, walk
from opmill_codegen.algebra.primitives import cost_of
from opmill_codegen.algebra.simplify import build
from opmill_codegen.lowering.clamps import with_clamps
from opmill_codegen.lowering.gates import without_idle_gates
from opmill_codegen.lowering.orders import with_order_tables
from opmill_codegen.model import Input, OpSpec

_MOST_JOINT_INPUTS = 16


@dataclass(frozen=True)
class Output:
    node: Node
    level: Level
    so_far: Node | None = None
    """The operand that it adds to: -0, or what it came to in the row before."""


@dataclass(frozen=True)
class Kernel:
    name: str
    summary: str
    operands: tuple[Node, ...]
    outputs: tuple[Output, ...] = ()
    options: tuple[Node, ...] = ()
    """Numbers that it is given after the op's attrs."""
    totals: tuple[Node, ...] = ()
    """Summed over the whole call."""
    total_factor: float = 1
    """What the first total is multiplied by at the end, rather than in each term."""
    checks: tuple[Node, ...] = ()
    """Either all of the op's, in order, or none, for a kernel that only ever follows another."""
    names: Mapping[Node, str] = field(default_factory=dict)
    follows_value: bool = False
    """Whether the value's kernel has run on the same inputs, and could leave it a memo."""
    gradients: tuple[int, ...] = ()
    """The places of the inputs whose gradients it gives, if the runtime cannot know them."""
    adds_rows: bool = False
    """Whether it has rows though its op has none."""
    is_hot: bool = True
    """Whether its speed is worth a longer compilation."""
    is_optional: bool = False
    """Whether it is left out, rather than refused, if it is beyond the runtime's limits."""

    def roots(self) -> list[Node]:
        return [*(output.node for output in self.outputs), *self.totals]


def level_of(spec: Input) -> Level:
    return spec.node.level


def names_of(op: OpSpec) -> dict[Node, str]:
    return {op.forward: "out", **op.value_names}


def with_dout(op: OpSpec, kernel: Kernel, dout: Node) -> Kernel:
    images = rewrite([output.node for output in kernel.outputs], {op.dout: dout}, build)
    return rewritten(kernel, images, {dout: "dout"})


def rewritten(kernel: Kernel, images: Mapping[Node, Node], names: Mapping[Node, str]) -> Kernel:
    renamed = {images[node]: name for node, name in kernel.names.items() if node in images}
    return replace(
        kernel,
        outputs=tuple(replace(out, node=images.get(out.node, out.node)) for out in kernel.outputs),
        totals=tuple(images.get(total, total) for total in kernel.totals),
        names={**names, **renamed, **kernel.names},
    )


def slope_of(op: OpSpec, spec: Input) -> Node:
    gradient = op.gradients[spec.name].formula
    return with_order_tables(with_clamps(without_idle_gates(gradient, op), op), op)


def gradient_kernel(op: OpSpec, base: Kernel, spec: Input) -> Kernel:
    output = Output(slope_of(op, spec), level_of(spec))
    summary = f"the gradient of {spec.name}"
    return replace(base, name=f"grad:{spec.name}", summary=summary, outputs=(output,))


def hessian_kernels(op: OpSpec, base: Kernel, weights: Node) -> Iterator[Kernel]:
    for spec in op.inputs:
        if spec.name in op.hessians and spec.name in op.gradients:
            formulas = (slope_of(op, spec), op.hessians[spec.name].formula)
            kernel = replace(
                base,
                name=f"hess:{spec.name}",
                summary=f"the gradient and the Hessian of {spec.name}",
                outputs=tuple(Output(formula, level_of(spec)) for formula in formulas),
                is_hot=op.loss,
            )
            yield with_dout(op, kernel, weights)


def has_few_inputs(op: OpSpec) -> bool:
    """The runtime has few operands to spare for an op with very many."""
    return len(op.inputs) <= _MOST_JOINT_INPUTS


def as_joint_parameters(
    op: OpSpec, base: Kernel, specs: list[Input], outputs: list[Output]
) -> Kernel:
    return replace(
        base,
        name="joint_parameters",
        summary="its parameters' gradients at once",
        outputs=tuple(outputs),
        gradients=tuple(op.inputs.index(spec) for spec in specs),
        is_optional=True,
    )


def cost_of_all(roots: list[Node]) -> int:
    return sum(map(cost_of, walk(roots)))


def cost_per_element(roots: list[Node]) -> int:
    return sum(cost_of(node) for node in walk(roots) if node.level is Level.ELEMENT)
