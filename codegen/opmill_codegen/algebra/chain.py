"""The arithmetic of the chain rule: it drops structural zeros and guards against 0 * inf."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from opmill_codegen.algebra.calls import Call
from opmill_codegen.algebra.graph import Level, Node, constant, remembered
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.primitives import PRIMITIVES
from opmill_codegen.algebra.simplify import (
    ONE,
    ZERO,
    as_multiple,
    fold,
    is_condition,
    is_constant,
    is_finite_constant,
    is_zero,
)


class Slope(NamedTuple):
    """A derivative by `source`: the product of the two factors."""

    source: Node
    early: Node
    late: Node = ONE
    """Best left until the chain's other factors are in."""
    switches: bool = False
    """Whether `early` is 0 where the result ignores the source."""


@dataclass(frozen=True)
class Adjoint:
    """The derivative of the result with respect to some node."""

    node: Node
    switched: bool = False
    """Whether it may be 0 because the result ignores that node, which could then hold anything."""
    late: Node = ONE
    """A factor that `node` still lacks."""

    def settled(self) -> Adjoint:
        return self if self.late is ONE else replace(self, late=ONE).times(self.late)

    def __add__(self, other: Adjoint) -> Adjoint:
        if self.late is other.late:
            return replace(self._plus(other), late=self.late)
        return self.settled()._plus(other.settled())

    def _plus(self, other: Adjoint) -> Adjoint:
        total = plus(self.node, other.node)
        if not (_select_alike(self.node, other.node) and total.kind == "where"):
            # The result ignores a node only if each of its uses does.
            return Adjoint(total, self._can_be_off and other._can_be_off)
        if (self.node.args[1] is ZERO) == (other.node.args[1] is ZERO):
            # where(c, a + b, 0) still shows its selection.
            return Adjoint(total, self._hides_off and other._hides_off)
        # where(c, a, b) is one use or the other, everywhere.
        return Adjoint(total, self._hides_off or other._hides_off)

    @property
    def _hides_off(self) -> bool:
        """Whether a selection can be off even where its condition selects it."""
        return self.switched or any(map(_is_selection, self.node.args[1:]))

    @property
    def _can_be_off(self) -> bool:
        return self.switched or _is_selection(self.node)

    def summed(self) -> Adjoint:
        coefficient, rest = as_multiple(self.settled().node)
        return Adjoint(_join(coefficient, fold("sum", rest)), self._can_be_off)

    def times(self, partial: Node, *, switches: bool = False) -> Adjoint:
        """`switches` says that where `partial` is 0, so is the product."""
        if _is_indicator(partial):
            branches = (_join(arg.value, self.node) for arg in partial.args[1:])
            return Adjoint(fold("where", partial.args[0], *branches), self._can_be_off, self.late)
        if _is_selection(self.node):
            # The selection moves outwards, where it guards every later factor at no cost.
            branches = (self._product(arg, partial, switches) for arg in self.node.args[1:])
            product = fold("where", self.node.args[0], *branches)
        else:
            product = self._product(self.node, partial, switches)
        return Adjoint(product, switches or self.switched, self.late)

    def along(self, slope: Slope) -> Adjoint:
        if slope.late is ONE:
            return self.times(slope.early, switches=slope.switches)
        return replace(self.settled().times(slope.early, switches=slope.switches), late=slope.late)

    def _product(self, adjoint: Node, partial: Node, switches: bool) -> Node:
        left_coefficient, left = as_multiple(adjoint)
        right_coefficient, right = as_multiple(partial)
        coefficient = left_coefficient * right_coefficient
        if coefficient == 0:
            return ZERO
        if ONE in (left, right):
            return _join(coefficient, fold("multiply", left, right))
        if switches and not is_tame(left):
            weight = harmless(right, left) if self.switched else right
            return _join(coefficient, fold("weigh", weight, left))
        kind = "weigh" if self.switched or not is_tame(right) else "multiply"
        if left.level < right.level:
            return fold(kind, _join(coefficient, left), right)
        return _join(coefficient, fold(kind, left, right))


def harmless(factor: Node, other: Node) -> Node:
    """`factor`, but 0 where it would spoil its product with an `other` of 0."""
    return formula("0 if not isfinite(b) and a == 0 else b", a=other, b=factor)


def plus(left: Node, right: Node) -> Node:
    if is_zero(left) or is_zero(right):
        return right if is_zero(left) else left
    if left.kind == right.kind == "where" and left.args[0] is right.args[0]:
        pairs = list(zip(left.args[1:], right.args[1:], strict=True))
        if any(ZERO in pair for pair in pairs):
            return fold("where", left.args[0], *(plus(*pair) for pair in pairs))
    left_coefficient, left_rest = as_multiple(left)
    right_coefficient, right_rest = as_multiple(right)
    if left_rest is right_rest:
        return _join(left_coefficient + right_coefficient, left_rest)
    return fold("add", left, right)


def _is_selection(node: Node) -> bool:
    return node.kind == "where" and ZERO in node.args[1:]


def _select_alike(left: Node, right: Node) -> bool:
    return _is_selection(left) and _is_selection(right) and left.args[0] is right.args[0]


def _is_indicator(node: Node) -> bool:
    return node.kind == "where" and node.args[1:] in ((ONE, ZERO), (ZERO, ONE))


def _join(coefficient: float, rest: Node) -> Node:
    if coefficient == 0 or is_zero(rest):
        return ZERO
    return fold("multiply", constant(coefficient), rest)


@remembered
def is_tame(node: Node, args_are_tame: list[bool]) -> bool:
    """Whether inputs of ordinary size always give a finite value."""
    if is_condition(node) or node.level <= Level.CALL:
        return not is_constant(node) or is_finite_constant(node)
    if isinstance(node, Call):
        return is_tame(node.function.inlined()[0]) and all(args_are_tame)
    primitive = PRIMITIVES.get(node.kind)
    if primitive and primitive.bounded:
        return True
    if primitive and primitive.explosive and not _is_harmless(node):
        return False
    return all(args_are_tame)


def _is_harmless(node: Node) -> bool:
    last = node.args[-1]
    if node.kind == "divide":
        return last.level <= Level.CALL
    if node.kind == "power":
        return is_constant(last) and last.value > 0 and last.value.is_integer()
    return False
