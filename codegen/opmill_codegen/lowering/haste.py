"""The guards against 0 * inf that a derivative can first try to do without.

Where a guard matters, the bare product is NaN. If that is sure to reach an output, the loop sees it
there, and takes the step again with the guards.
"""

from __future__ import annotations

from opmill_codegen.algebra.graph import Node, walk
from opmill_codegen.algebra.primitives import cost_of
from opmill_codegen.algebra.simplify import ZERO
from opmill_codegen.lowering.stages import Stage
from opmill_codegen.model import OpSpec

GUARDED_VARIANTS = {"weigh": "guarded", "weigh_both": "doubly_guarded"}

_PASSES_ON_NAN = {
    **dict.fromkeys(("add", "subtract", "multiply", *GUARDED_VARIANTS), (0, 1)),
    **dict.fromkeys(("negative", "divide"), (0,)),
    "where": (1, 2),
}
"""By position. A divisor is left out, as a bare product's 0 may have the other sign."""

_POLES = {"divide": 1, "log": 0, "power": 0, "power_below": 0}
"""The argument that has one at 0."""

_KEEPS_ZERO = (
    *("add", "subtract", "multiply", "divide", "negative", "abs", "sqrt", "weigh"),
    *("where", "maximum", "minimum", "clip"),
)

_LEAST_SAVING = 5
_LEAST_SHARE = 0.03
_DEAREST_STAGE = 1000  # a longer formula takes long enough to compile once


def hasty_products(stage: Stage, op: OpSpec) -> set[Node]:
    """None if they would save too little to pay for the test, and for a second copy of the code."""
    if stage.cost() > _DEAREST_STAGE or _often_meets_a_pole(stage, op):
        return set()
    products = _dispensable(stage, op.forward)
    saving = sum(cost_of(node) - 1 for node in products) - len(stage.outputs)
    return products if saving >= max(_LEAST_SAVING, _LEAST_SHARE * stage.cost()) else set()


def _often_meets_a_pole(stage: Stage, op: OpSpec) -> bool:
    """As the slope of `sqrt(maximum(x, 0))` does. Most steps would then be taken twice."""
    zeros = {ZERO, *(spec.node for spec in op.inputs if spec.name not in op.scores)}
    for node in stage.computes:
        if node.kind in _POLES and node.args[_POLES[node.kind]] in zeros:
            return True
        enough = all if node.kind in ("add", "subtract") else any
        if node.kind in _KEEPS_ZERO and enough(arg in zeros for arg in node.args):
            zeros.add(node)
    return False


def _dispensable(stage: Stage, value: Node) -> set[Node]:
    """Ordinary data need an output's own guard, which is its mask, and those of the op's value."""
    exact = [value, *stage.totals, *stage.checks.values(), *stage.alarms]
    for node in stage.computes:
        passing = _PASSES_ON_NAN.get(node.kind, ())
        exact += [arg for position, arg in enumerate(node.args) if position not in passing]
    products = {node for node in stage.computes if node.kind in GUARDED_VARIANTS}
    return products.difference(walk(exact), stage.outputs.values())
