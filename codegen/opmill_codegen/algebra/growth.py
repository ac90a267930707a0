"""The rate at which a value grows with the argument of an exponential, as under a log link.

The chain rule would divide by that exponential and multiply by it again. A Hessian then holds
terms that cancel, and that can be far larger than their difference.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from opmill_codegen.algebra.affine import Variables, layers, with_common_core
from opmill_codegen.algebra.chain import Slope, plus
from opmill_codegen.algebra.graph import Node, constant
from opmill_codegen.algebra.partials import partial
from opmill_codegen.algebra.simplify import MINUS_ONE, ONE, ZERO, fold, over

_DEEPEST = 8


class Growth(NamedTuple):
    exponential: Node
    rate: Node = ONE
    """The slope of the value's logarithm, by the exponential's argument."""
    is_power: bool = True
    """Whether the value is a multiple of a power of the exponential, so that `rate` has no pole."""
    switches: bool = False
    """Whether the value can ignore the exponential, as a `maximum` does. `rate` is then 0."""

    def times(self, factor: Node) -> Growth:
        kind = "weigh" if self.switches else "multiply"
        return self._replace(rate=fold(kind, self.rate, factor))

    def times_share(self, part: Node, whole: Node) -> Growth:
        return self.times(over(part, whole))._replace(is_power=False)

    def slope(self) -> Slope:
        return Slope(self.exponential.args[0], self.rate, switches=self.switches)


class Growths:
    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self._found = cache(self._find)

    def of(self, node: Node) -> Growth | None:
        return self._found(node, _DEEPEST)

    def of_power(self, node: Node, depth: int = _DEEPEST) -> Growth | None:
        growth = self._found(node, depth)
        return growth if growth and growth.is_power else None

    def _find(self, node: Node, depth: int) -> Growth | None:
        if depth == 0 or self._variables.is_closed(node):
            return None
        match node.kind, self._variables.lone_position(node):
            case "exp", 0:
                return Growth(node)
            case (("add" | "subtract"), int()):
                return self._of_sum(node, depth - 1)
            case (("multiply" | "divide"), None):
                return self._of_two_factors(node, depth - 1)
            case (("multiply" | "divide" | "negative" | "sqrt"), int(at)) | ("power", 0 as at):
                growth = self._found(node.args[at], depth - 1)
                return growth and growth.times(exponent_of(node, at))
            case (("where" | "maximum" | "minimum" | "clip"), int(at)):
                return self._of_choice(node, at, depth - 1)
        return None

    def _of_sum(self, node: Node, depth: int) -> Growth | None:
        for core, scale, _ in layers(node, self._variables):
            if core is not node and (growth := self.of_power(core, depth)):
                return growth.times(scale).times_share(core, node)
        return None

    def _of_choice(self, node: Node, position: int, depth: int) -> Growth | None:
        if not (growth := self._found(node.args[position], depth)):
            return None
        rate = fold("weigh", partial(node, position), growth.rate)
        return growth._replace(rate=rate, switches=True)

    def _of_two_factors(self, node: Node, depth: int) -> Growth | None:
        first, second = node.args
        if node.kind == "divide" and (parts := with_common_core(first, second, self._variables)):
            top, bottom = parts
            # The two rates would cancel where the core outgrows the offset.
            if top.offset is ZERO and (growth := self.of_power(top.core, depth)):
                return growth.times_share(bottom.offset, second)
            if bottom.offset is ZERO and (growth := self.of_power(top.core, depth)):
                return growth.times(MINUS_ONE).times_share(top.offset, first)
        left, right = self._found(first, depth), self._found(second, depth)
        if not (left and right and left.exponential is right.exponential):
            return None
        rate = plus(left.rate, right.times(exponent_of(node, 1)).rate)
        is_power, switches = left.is_power and right.is_power, left.switches or right.switches
        return Growth(left.exponential, rate, is_power, switches)


def exponent_of(node: Node, position: int) -> Node:
    """The power to which a product, a quotient, a root or a power raises that argument."""
    if node.kind == "power":
        return node.args[1]
    if node.kind == "sqrt":
        return constant(0.5)
    return MINUS_ONE if node.kind == "divide" and position else ONE
