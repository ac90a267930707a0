"""Which kernels an op has, and what each computes. Weighting a loss is one rewrite, made here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from opmill_codegen.algebra.graph import (
    Level,
    Node,
    both_orders,
    constant,
    element_nodes,
    rewrite,
    symbol,
    walk,
)
from opmill_codegen.algebra.primitives import PRIMITIVES, cost_of
from opmill_codegen.algebra.simplify import build
from opmill_codegen.lowering.branches import images_with_shared_branches
from opmill_codegen.lowering.clamps import with_clamps
from opmill_codegen.lowering.gates import without_idle_gates
from opmill_codegen.lowering.guards import images_with_lean_guards
from opmill_codegen.lowering.orders import with_order_tables
from opmill_codegen.lowering.picks import images_with_picks
from opmill_codegen.lowering.powers import images_with_shared_powers
from opmill_codegen.lowering.reciprocals import images_with_shared_reciprocals
from opmill_codegen.model import Input, OpSpec, parameters_of

ZERO, ONE = constant(0), constant(1)

_CHEAP_LOSS = 32
_MIDDLING_LOSS = 96
_CHEAP_GRADIENT = 48
_DEAR_VALUE = PRIMITIVES["log"].cost
_DEAR_SHARE = PRIMITIVES["exp"].cost
_MOST_JOINT_GRADIENTS = 4
_MOST_JOINT_PARAMETERS = 6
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


def kernels_of(op: OpSpec) -> list[Kernel]:
    kernels = _LossKernels(op).all() if op.loss else _plain_kernels(op)
    return [_finished(op, kernel) for kernel in kernels]


def _level_of(spec: Input) -> Level:
    return spec.node.level


def _names(op: OpSpec) -> dict[Node, str]:
    return {op.forward: "out", **op.value_names}


def _with_dout(op: OpSpec, kernel: Kernel, dout: Node) -> Kernel:
    images = rewrite([output.node for output in kernel.outputs], {op.dout: dout}, build)
    return _rewritten(kernel, images, {dout: "dout"})


def _finished(op: OpSpec, kernel: Kernel) -> Kernel:
    kernel = _with_shared_powers(op, _rewritten(kernel, images_with_picks(kernel.roots()), {}))
    for images_of in (images_with_shared_reciprocals, images_with_lean_guards):
        kernel = _rewritten(kernel, images_of(kernel.roots(), op.forward), {})
    # A memo is matched by the nodes of its reductions, which must therefore stay as they are.
    if op.loss or op.axis is None:
        kernel = _rewritten(kernel, images_with_shared_branches(kernel.roots()), {})
    return kernel


def _with_shared_powers(op: OpSpec, kernel: Kernel) -> Kernel:
    """A power within a reduction is not at hand if a memo may spare the kernel that sweep."""
    roots = kernel.roots()
    at_hand = element_nodes(roots) if kernel.follows_value else walk(roots)
    return _rewritten(kernel, images_with_shared_powers(roots, at_hand, op.forward), {})


def _rewritten(kernel: Kernel, images: Mapping[Node, Node], names: Mapping[Node, str]) -> Kernel:
    renamed = {images[node]: name for node, name in kernel.names.items() if node in images}
    return replace(
        kernel,
        outputs=tuple(replace(out, node=images.get(out.node, out.node)) for out in kernel.outputs),
        totals=tuple(images.get(total, total) for total in kernel.totals),
        names={**names, **renamed, **kernel.names},
    )


def _slope(op: OpSpec, spec: Input) -> Node:
    gradient = op.gradients[spec.name].formula
    return with_order_tables(with_clamps(without_idle_gates(gradient, op), op), op)


def _gradient(op: OpSpec, base: Kernel, spec: Input) -> Kernel:
    output = Output(_slope(op, spec), _level_of(spec))
    summary = f"the gradient of {spec.name}"
    return replace(base, name=f"grad:{spec.name}", summary=summary, outputs=(output,))


def _hessians(op: OpSpec, base: Kernel, weights: Node) -> Iterator[Kernel]:
    for spec in op.inputs:
        if spec.name in op.hessians and spec.name in op.gradients:
            formulas = (_slope(op, spec), op.hessians[spec.name].formula)
            kernel = replace(
                base,
                name=f"hess:{spec.name}",
                summary=f"the gradient and the Hessian of {spec.name}",
                outputs=tuple(Output(formula, _level_of(spec)) for formula in formulas),
                is_hot=op.loss,
            )
            yield _with_dout(op, kernel, weights)


def _plain_kernels(op: OpSpec) -> Iterator[Kernel]:
    inputs = tuple(spec.node for spec in op.inputs)
    checks = tuple(check.condition for check in op.checks)
    result = Output(op.forward, op.result_level)
    value = Kernel("value", "the value", inputs, (result,), checks=checks, names=_names(op))
    yield value
    backward = replace(value, operands=(*inputs, op.dout), checks=(), follows_value=True)
    gradients = [_gradient(op, backward, spec) for spec in op.inputs if spec.name in op.gradients]
    yield from gradients
    if op.axis is None and len(inputs) > 1:
        yield from (_summed(kernel) for kernel in gradients if _is_worth_summing(kernel))
    if _has_few_inputs(op) and _are_worth_joining(op, gradients):
        yield _joint(op, gradients)
    yield from _hessians(op, value, ONE)


def _has_few_inputs(op: OpSpec) -> bool:
    """The runtime has few operands to spare for an op with very many."""
    return len(op.inputs) <= _MOST_JOINT_INPUTS


def _are_worth_joining(op: OpSpec, gradients: list[Kernel]) -> bool:
    """Whether a few gradients, all of elements, would each read the same array. Without rows they
    must also share costly work, as each of them takes just one pass.
    """
    outputs = [gradient.outputs[0] for gradient in gradients]
    is_few = 1 < len(outputs) <= _MOST_JOINT_GRADIENTS
    if not is_few or any(output.level < Level.ELEMENT for output in outputs):
        return False
    if op.axis is None:
        apart = sum(_cost_per_element([output.node]) for output in outputs)
        return apart - _cost_per_element([output.node for output in outputs]) >= _DEAR_SHARE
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
    return formula.level is Level.ELEMENT and _cost_of_all([formula]) <= _CHEAP_GRADIENT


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


def _cost_of_all(roots: list[Node]) -> int:
    return sum(map(cost_of, walk(roots)))


def _cost_per_element(roots: list[Node]) -> int:
    return sum(cost_of(node) for node in walk(roots) if node.level is Level.ELEMENT)


def _is_worth_parting(fused: Kernel, gradient: Kernel) -> bool:
    """Whether a call that drops the loss would spend much of its time on that."""
    whole, part = (_cost_per_element(kernel.roots()) for kernel in (fused, gradient))
    return whole - part >= max(_DEAR_VALUE, whole / 4)


def _split_factor(node: Node) -> tuple[float, Node]:
    """Only a factor below 1: a larger one might be what keeps a term from underflowing."""
    for factor, term in both_orders(node, "multiply"):
        if factor.kind == "constant" and 0 < abs(factor.value) < 1:
            return factor.value, term
    return 1, node


def _unmasked(gradient: Node, dout: Node) -> Node | None:
    """The gradient where `dout` is not 0, if it is plainly 0 elsewhere."""
    if gradient.kind == "weigh" and gradient.args[0] is dout:
        return build("multiply", *gradient.args)
    if gradient.kind == "where" and gradient.args[::2] == (build("not_equal", dout, ZERO), ZERO):
        return gradient.args[1]
    return None


class _LossKernels:
    def __init__(self, op: OpSpec) -> None:
        self.op = op
        self.weights = symbol("weights", op.result_level)
        self.upstream = symbol("<upstream>", op.result_level)
        self.counts = build("not_equal", self.weights, ZERO)
        self.weighted = build(
            "where", self.counts, build("multiply", self.weights, op.forward), ZERO
        )
        self.base = Kernel(
            "value",
            "the weighted losses",
            (*(spec.node for spec in op.inputs), self.weights),
            checks=tuple(self._unless_masked(check.condition) for check in op.checks),
            names={self.counts: "counts", self.weighted: "weighted", **_names(op)},
        )

    def all(self) -> Iterator[Kernel]:
        op, base = self.op, self.base
        yield replace(base, outputs=(Output(self.weighted, op.result_level),))
        unweighted = self._unweighted_total()
        yield unweighted
        yield replace(
            base,
            name="total",
            summary="the sum of the weighted losses, and the divisors",
            totals=(*self._total_and_count(), self._total(self.weights)),
        )
        for spec in op.inputs:
            if spec.name in op.gradients:
                yield from self._input_gradients(spec)
        if op.axis is None:
            yield from self._scaled_gradients(unweighted)
        yield from self._joint()
        yield self._weights_gradient()
        yield from _hessians(op, base, self.weights)

    def _unless_masked(self, condition: Node) -> Node:
        if condition.level < Level.ROW:
            return condition
        return build("logical_or", condition, build("logical_not", self.counts))

    def _total(self, node: Node) -> Node:
        """Totals add up rows, so a loss with rows and a value per element sums each row first."""
        per_element = self.op.axis is not None and self.op.result_level is Level.ELEMENT
        return build("sum", node) if per_element else node

    def _unweighted_total(self) -> Kernel:
        factor, term = _split_factor(self.op.forward)
        return replace(
            self.base,
            name="unweighted_total",
            summary="the sum of the losses",
            totals=(self._total(term),),
            total_factor=factor,
            checks=tuple(check.condition for check in self.op.checks),
        )

    def _total_and_count(self) -> tuple[Node, Node]:
        # With the product outermost, it fuses with the sum.
        term = build("multiply", self.weights, build("where", self.counts, self.op.forward, ZERO))
        return self._total(term), self._total(build("where", self.counts, ONE, ZERO))

    def _weighted_gradient(
        self, base: Kernel, spec: Input, upstream: Node, matters: Node
    ) -> Kernel:
        dout = build("multiply", self.weights, upstream)
        kernel = _gradient(self.op, base, spec)
        (output,) = kernel.outputs
        is_hot_map = self.op.axis is None and spec.name in self.op.scores
        bare = _unmasked(output.node, self.op.dout) if is_hot_map else None
        if bare is None:
            return _with_dout(self.op, kernel, build("where", matters, dout, ZERO))
        masked = replace(output, node=build("where", matters, bare, ZERO))  # one mask does for both
        return _with_dout(self.op, replace(kernel, outputs=(masked,)), dout)

    def _fused(self, gradient: Kernel) -> Kernel:
        summary = f"{gradient.summary}, fused with the sum of the weighted losses"
        return replace(gradient, summary=summary, totals=self._total_and_count())

    def _general_gradient(self, spec: Input) -> Kernel:
        matters = build("logical_and", self.counts, build("not_equal", self.upstream, ZERO))
        base = replace(self.base, operands=(*self.base.operands, self.upstream))
        return self._weighted_gradient(base, spec, self.upstream, matters)

    def _joint(self) -> Iterator[Kernel]:
        """For a loss with several parameters, or one that may be broadcast, as in a likelihood."""
        op = self.op
        specs = parameters_of(op)
        is_wanted = len(specs) > 1 or any(spec.is_usually_shared for spec in specs)
        if is_wanted and len(specs) <= _MOST_JOINT_PARAMETERS and _has_few_inputs(op):
            gradients = [self._general_gradient(spec) for spec in specs]
            yield replace(
                gradients[0],
                name="joint_loss",
                summary="its parameters' gradients, fused with the sum of the weighted losses",
                outputs=tuple(gradient.outputs[0] for gradient in gradients),
                totals=self._total_and_count()[:1],
                gradients=tuple(op.inputs.index(spec) for spec in specs),
                is_optional=True,
            )

    def _input_gradients(self, spec: Input) -> Iterator[Kernel]:
        kernel = self._general_gradient(spec)
        if spec.name not in self.op.scores:
            yield replace(kernel, checks=(), is_hot=False)
            return
        fused = self._fused(kernel)
        yield fused
        if _is_worth_parting(fused, kernel):
            count = fused.totals[1:]  # a mean's divisor is guessed, and then confirmed by this
            yield replace(kernel, name=f"lone_{kernel.name}", totals=count, is_optional=True)

    def _scaled_gradients(self, total: Kernel) -> Iterator[Kernel]:
        """For an upstream gradient that is one number other than 0, with weights and without.

        Only for an elementwise loss so cheap that what a form spares is much of the work.
        """
        op, scale = self.op, symbol("<upstream>", Level.CALL)
        for spec in op.inputs:
            if spec.name not in op.scores or spec.name not in op.gradients:
                continue
            formula = _slope(op, spec)
            cost = _cost_of_all([*total.totals, formula])
            if cost > _MIDDLING_LOSS:
                continue
            base = replace(self.base, options=(scale,))
            weighted = self._fused(self._weighted_gradient(base, spec, scale, self.counts))
            plain = replace(
                total,
                name=f"unweighted_{weighted.name}",
                summary=f"the gradient of {spec.name}, fused with {total.summary}",
                options=(scale,),
                outputs=(Output(_unmasked(formula, op.dout) or formula, op.result_level),),
            )
            unweighted = _with_dout(op, plain, scale)
            for kernel in (weighted, unweighted) if cost <= _CHEAP_LOSS else (unweighted,):
                summary = f"{kernel.summary}, for one upstream number"
                name = f"scaled_{kernel.name}"
                yield replace(kernel, name=name, summary=summary, is_optional=True)

    def _weights_gradient(self) -> Kernel:
        """`offset` is the loss itself when the weights' sum divides it, and otherwise 0."""
        op = self.op
        offset = symbol("<offset>", op.result_level)
        sound = build("isfinite", op.forward)
        for check in op.checks:
            sound = build("logical_and", sound, self._for_example(check.condition))
        keeps = build("logical_or", self.counts, sound)
        slope = build("where", keeps, build("subtract", op.forward, offset), ZERO)
        return replace(
            self.base,
            name="grad:weights",
            summary="the gradient of the weights",
            operands=(*self.base.operands, self.upstream, offset),
            outputs=(Output(build("weigh", self.upstream, slope), op.result_level),),
            checks=(),
            is_hot=False,
        )

    def _for_example(self, condition: Node) -> Node:
        if condition.level <= self.op.result_level:
            return condition
        return build("equal", build("sum", build("where", condition, ZERO, ONE)), ZERO)
