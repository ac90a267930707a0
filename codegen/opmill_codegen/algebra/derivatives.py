"""An op's finished gradients and Hessian diagonals: in primitives, and 0 where `dout` is."""

from __future__ import annotations

from opmill_codegen.algebra.calls import Function, Inliner, open_calls
from opmill_codegen.algebra.chain import plus
from opmill_codegen.algebra.graph import Level, Node, constant, rewrite, walk
from opmill_codegen.algebra.masking import mask_whole
from opmill_codegen.algebra.reverse import (
    UNIT,
    derived_pullback,
    gradient,
    propagate,
    pullback,
    summed_for,
)
from opmill_codegen.algebra.row_sums import with_factored_sums
from opmill_codegen.algebra.shifts import idle_shifts
from opmill_codegen.algebra.simplify import ONE, ZERO, build, fold, is_zero

_HALF = constant(0.5)


def final_gradient(function: Function, parameter: Node, inliner: Inliner) -> Node:
    written = function.written_gradients.get(parameter)
    if written is not None and not function.mixes_elements:
        return mask_whole(inliner.inline(summed_for(parameter, written)), function.dout)
    formula = inliner.inline(pullback(function, parameter))
    # A row's one result usually has a Hessian, which shares the gradient's sums as they are.
    if written is None and function.mixes_elements:
        return with_factored_sums(formula, inliner.inline(function.body))
    return _times_dout(function, formula)


def final_derived_gradient(function: Function, parameter: Node) -> Node:
    """The gradient from the function's body, whether or not one is written."""
    return _times_dout(function, Inliner({}).inline(derived_pullback(function, parameter)))


def final_hessian(function: Function, parameter: Node, inliner: Inliner) -> Node:
    written = function.written_hessians.get(parameter)
    if written is not None:
        return inliner.inline(summed_for(parameter, fold("weigh", function.dout, written)))
    diagonal = _own_derivative(pullback(function, parameter), parameter)
    return _times_dout(function, _one_sided(inliner.inline(diagonal), inliner))


def _times_dout(function: Function, derivative: Node) -> Node:
    if function.mixes_elements or is_zero(derivative):
        return derivative
    return build("weigh", function.dout, derivative)


def _own_derivative(root: Node, target: Node) -> Node:
    """The derivative of each element of `root` by the same element of `target`.

    That is the direct path, plus the path through each value of the whole row.
    """
    root = open_calls(root, lambda call: call.function.mixes_elements)
    shifts = idle_shifts(root)

    def is_source(node: Node) -> bool:
        return node is target or node.level < Level.ELEMENT

    total = ZERO
    for node, adjoint in propagate(root, target, UNIT, is_source, sums=False).items():
        if is_source(node):
            total = plus(total, adjoint.times(gradient(node, target, shifts)).node)
    return total


def _one_sided(hessian: Node, inliner: Inliner) -> Node:
    """Moves every kink to one side of its tie.

    A smooth function is often built from kinks, as softplus is from `abs` and `maximum`.
    Their values at a tie average to the right slope, but their squares lose the curvature.
    """
    nodes = walk([hessian])
    leaning_left = {
        node.args[0]
        for node in nodes
        if node.kind in ("greater", "less_equal") and is_zero(node.args[1])
    }
    images = rewrite([hessian], {}, lambda kind, *args: _sided(kind, args, leaning_left))
    for node in nodes:
        if node in inliner.names:
            inliner.names.setdefault(images[node], inliner.names[node])
    return images[hessian]


def _leans_left(node: Node, leaning_left: set[Node]) -> bool:
    """The right side of x is the left side of -x."""
    if node.kind == "negative" or (node.kind == "subtract" and is_zero(node.args[0])):
        return node in leaning_left or not _leans_left(node.args[-1], leaning_left)
    return node in leaning_left


def _sided(kind: str, args: tuple[Node, ...], leaning_left: set[Node]) -> Node:
    is_tie = kind == "sign" or (kind == "heaviside" and args[1] is _HALF)
    if not is_tie:
        return build(kind, *args)
    step = build("heaviside", args[0], ZERO if _leans_left(args[0], leaning_left) else ONE)
    return build("subtract", build("add", step, step), ONE) if kind == "sign" else step
