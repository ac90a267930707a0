"""Where the range of a value lets a cheaper function do."""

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

DIVISION_BY_TURNS = "divide_by_turns"
"""The same, where the ways take turns at the divider."""

STEADY_POWER = "power_by_steady"
"""For an exponent that the whole call shares."""

STEADY_BASE = "power_of_steady"
"""For a base that the whole call shares."""

VARIANT_NAMES = (
    *(name for name, _ in NARROW_VARIANTS.values()),
    *VARIANTS_FOR_NUMBERS.values(),
    STEADY_DIVISION,
    STEADY_POWER,
    STEADY_BASE,
)

ORDERINGS = ("less", "less_equal", "greater", "greater_equal")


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
            if bounds <= numbers:
                variants[node] = VARIANTS_FOR_NUMBERS[node.kind]
        elif node.kind == "divide" and node.args[1].level < node.level is Level.ELEMENT:
            variants[node] = STEADY_DIVISION
        elif node.kind == "power" and Level.CALL is node.args[1].level < node.level:
            variants[node] = STEADY_POWER
        elif node.kind == "power" and node.args[0].level <= Level.CALL < node.level:
            variants[node] = STEADY_BASE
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
