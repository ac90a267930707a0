"""An op's finished gradients and Hessian diagonals: in primitives, and 0 where `dout` is."""

from __future__ import annotations

from opmill_codegen.algebra.calls import Function, Inliner, open_calls
from opmill_codegen.algebra.chain import plus
from opmill_codegen.algebra.graph import Level, Node
from opmill_codegen.algebra.kinks import one_sided
from opmill_codegen.algebra.like_terms import images_with_gathered_terms
from opmill_codegen.algebra.masking import mask_whole
from opmill_codegen.algebra.mirrors import with_linked_mirrors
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
from opmill_codegen.algebra.simplify import ZERO, build, fold, is_zero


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
    slope = with_linked_mirrors(pullback(function, parameter), {})
    slope = images_with_gathered_terms([slope], function.body)[slope]
    diagonal = _own_derivative(slope, parameter)
    return _times_dout(function, one_sided(inliner.inline(diagonal), parameter, inliner))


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
