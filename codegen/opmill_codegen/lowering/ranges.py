"""Where the range of a value lets a cheaper function do, and where underflow hurts."""

from __future__ import annotations

import math
from collections.abc import Iterable

from opmill_codegen.algebra.bounds import Range, range_of
from opmill_codegen.algebra.graph import Level, Node, walk
from opmill_codegen.algebra.simplify import is_finite_constant

NARROW_VARIANTS: dict[str, tuple[str, Range]] = {
    "exp": ("exp_nonpositive", (-math.inf, 0)),
    "expm1": ("expm1_small", (-0.5, 0.5)),
    "log": ("log_of_normal", (1e-37, math.inf)),
    "log1p": ("log1p_unit", (0, 1)),
    "erfcx": ("erfcx_of_size", (0, math.inf)),
}

VARIANTS_FOR_NUMBERS = {kind: f"{kind}_by_number" for kind in ("clip", "maximum", "minimum")}
"""These do not test their later arguments for NaN."""

STEADY_DIVISION = "divide_by_steady"
"""For a divisor that many elements share."""

STEADY_POWER = "power_by_steady"
"""For an exponent that the whole call shares."""

VARIANT_NAMES = (
    *(name for name, _ in NARROW_VARIANTS.values()),
    *VARIANTS_FOR_NUMBERS.values(),
    STEADY_DIVISION,
    STEADY_POWER,
)

ORDERINGS = ("less", "less_equal", "greater", "greater_equal")
_MAGNIFIED_ARGUMENT = {"sqrt": 0, "log": 0, "power": 0, "divide": 1}
_KEEPS_SMALL = (
    *("multiply", "divide", "weigh", "weigh_both", "negative", "abs"),
    *("where", "maximum", "minimum"),
)


def narrow_variants(roots: Iterable[Node], checks: Iterable[Node] = ()) -> dict[Node, str]:
    """The nodes whose argument provably suits a cheaper function, and that function's name."""
    variants = {}
    numbers = _checked_numbers(checks)
    for node in walk(roots):
        if node.kind in NARROW_VARIANTS:
            name, (least, most) = NARROW_VARIANTS[node.kind]
            low, high = range_of(node.args[0])
            if least <= low and high <= most:
                variants[node] = name
        elif node.kind in VARIANTS_FOR_NUMBERS:
            bounds = {_unsigned(arg) for arg in node.args[1:] if not is_finite_constant(arg)}
            if bounds and bounds <= numbers:
                variants[node] = VARIANTS_FOR_NUMBERS[node.kind]
        elif node.kind == "divide" and node.args[1].level < node.level is Level.ELEMENT:
            variants[node] = STEADY_DIVISION
        elif node.kind == "power" and Level.CALL is node.args[1].level < node.level:
            variants[node] = STEADY_POWER
    return variants


def _unsigned(node: Node) -> Node:
    return node.args[0] if node.kind == "negative" else node


def checked_orderings(checks: Iterable[Node]) -> list[Node]:
    """The comparisons among values of a whole call that hold if these conditions do."""
    terms = walk(checks, lambda node: node.kind != "logical_and")
    return [term for term in terms if term.kind in ORDERINGS and term.level <= Level.CALL]


def _checked_numbers(checks: Iterable[Node]) -> set[Node]:
    """The values of a whole call that cannot be NaN, or one of these conditions would fail."""
    return {_unsigned(arg) for ordering in checked_orderings(checks) for arg in ordering.args}


def fragile_reductions(roots: Iterable[Node]) -> set[Node]:
    """Products, sums of products, and tiny sums that feed a root, a logarithm or a divisor."""
    nodes = walk(roots)
    magnified = [
        n.args[_MAGNIFIED_ARGUMENT[n.kind]] for n in nodes if n.kind in _MAGNIFIED_ARGUMENT
    ]
    reached = walk(magnified, lambda node: not _may_stay_tiny(node))
    sums = {node for node in reached if node.kind == "sum" and not _is_count(node)}
    return sums | set(filter(_multiplies, nodes))


def _is_count(total: Node) -> bool:
    term = total.args[0]
    return term.kind == "where" and all(arg.kind == "constant" for arg in term.args[1:])


def _multiplies(node: Node) -> bool:
    return node.kind == "prod" or (node.kind == "sum" and node.args[0].kind == "multiply")


def _may_stay_tiny(node: Node) -> bool:
    if node.kind in ("add", "subtract"):
        return not any(arg.kind == "constant" and arg.value for arg in node.args)
    return node.kind in _KEEPS_SMALL
