"""The kernels of a loss. Weighting and masking are one rewrite, made here."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from opmill_codegen.algebra.graph import Level, Node, both_orders, symbol
from opmill_codegen.algebra.primitives import PRIMITIVES
from opmill_codegen.algebra.simplify import ONE, ZERO, build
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
    slope_of,
    with_dout,
)
from opmill_codegen.model import Input, OpSpec, parameters_of

_CHEAP_LOSS = 32
_MIDDLING_LOSS = 96
_DEAR_VALUE = PRIMITIVES["log"].cost


def _is_worth_parting(fused: Kernel, gradient: Kernel) -> bool:
    """Whether a call that drops the loss would spend much of its time on that."""
    whole, part = (cost_per_element(kernel.roots()) for kernel in (fused, gradient))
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


class LossKernels:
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
            names={self.counts: "counts", self.weighted: "weighted", **names_of(op)},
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
        yield from hessian_kernels(op, base, self.weights)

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
        kernel = gradient_kernel(self.op, base, spec)
        (output,) = kernel.outputs
        is_hot_map = self.op.axis is None and spec.name in self.op.scores
        bare = _unmasked(output.node, self.op.dout) if is_hot_map else None
        if bare is None:
            return with_dout(self.op, kernel, build("where", matters, dout, ZERO))
        masked = replace(output, node=build("where", matters, bare, ZERO))  # one mask does for both
        return with_dout(self.op, replace(kernel, outputs=(masked,)), dout)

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
        if is_wanted and has_few_inputs(op):
            gradients = [self._general_gradient(spec) for spec in specs]
            base = replace(gradients[0], totals=self._total_and_count()[:1])
            yield as_joint_parameters(op, base, specs, [each.outputs[0] for each in gradients])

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
            formula = slope_of(op, spec)
            cost = cost_of_all([*total.totals, formula])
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
            unweighted = with_dout(op, plain, scale)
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
