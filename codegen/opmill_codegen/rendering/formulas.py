"""One stage's formula as lines of Cython."""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple

from opmill_codegen.algebra.graph import REDUCTIONS, Level, Node
from opmill_codegen.algebra.primitives import PRIMITIVES
from opmill_codegen.algebra.simplify import is_condition
from opmill_codegen.lowering.haste import GUARDED_VARIANTS
from opmill_codegen.lowering.layout import Layout
from opmill_codegen.lowering.parts import Part, held_by, still_to_compute
from opmill_codegen.lowering.phases import BRANCHING_KINDS, Phase, carried_places
from opmill_codegen.lowering.ranges import (
    DIVISION_BY_TURNS,
    STEADY_POWER,
    VARIANT_NAMES,
)
from opmill_codegen.lowering.stages import Stage, is_literal
from opmill_codegen.rendering.names import CYTHON_WORDS, Namer

_STAGE_WORDS = (
    "step tile number constant read read_row write fold fold_product fold_count "
    "fold_max_abs muladd divide_by_turns end_way require widen_if run run_hastily vec mask real "
    "run_in_parts run_in_phases hold held carry carried call_once part Step Tile "
    "chain link_sweep link_rows run_chain Chain"
)
_BATCHES = {name: f"{name}_batch" for name in (*BRANCHING_KINDS, STEADY_POWER)}
RESERVED = frozenset(
    [
        *CYTHON_WORDS,
        *_STAGE_WORDS.split(),
        *(kind.upper() for kind in REDUCTIONS),
        *("INFINITY", "NAN", "HANDLES_RARE"),
        *PRIMITIVES,
        *VARIANT_NAMES,
        *GUARDED_VARIANTS.values(),
        *_BATCHES.values(),
    ]
)

_PRECEDENCE = {"add": 1, "subtract": 1, "multiply": 2, "divide": 2, "negative": 3}
_ATOM = 4
_LONGEST_EXPRESSION = 56


class _Text(NamedTuple):
    code: str
    precedence: int = _ATOM

    def within(self, precedence: int) -> str:
        return self.code if self.precedence >= precedence else f"({self.code})"


def _type_of(node: Node) -> str:
    return "mask" if is_condition(node) else "vec"


def _number(value: float) -> str:
    if math.isnan(value):
        return "number(NAN)"
    return f"number({repr(value).replace('inf', 'INFINITY')})"


class Formula:
    """Its `lines`, and the `declarations` of the C functions that they call.

    It is that of one part or phase, or else of all the stage that those leave.
    """

    def __init__(self, layout: Layout, stage: Stage, portion: Part | Phase | None = None) -> None:
        self.lines: list[str] = []
        self.declarations: set[str] = set()
        self._has_rows = layout.has_rows
        self._names = layout.kernel.names
        self._namer = Namer(RESERVED)
        self._texts: dict[Node, _Text] = {}
        self._variants = layout.variants(stage)
        self._hasty = set() if portion else layout.hasty_products(stage)
        self._held = held_by(layout.parts[stage])
        self._carried = carried_places(layout.phases[stage])
        roots = (portion or stage).roots()
        known = {*self._held, *self._carried}
        computes = portion.computes if portion else still_to_compute(roots, stage, known)
        self._uses = Counter([*(arg for node in computes for arg in node.args), *roots])
        self._take(layout, stage)
        self._take_up(set(computes))
        self._compute(computes)
        if isinstance(portion, Part):
            self.lines += [self._left("hold", self._held.index(node), node) for node in roots]
        elif portion:
            self._end_phase(portion)
        else:
            self._deliver(layout, stage)

    def _assign(self, node: Node, code: str) -> None:
        wish = node.name or self._names.get(node) or ("holds" if is_condition(node) else "term")
        name = self._namer.claim(wish)
        self.lines.append(f"cdef {_type_of(node)} {name} = {code}")
        self._texts[node] = _Text(name)

    def _take(self, layout: Layout, stage: Stage) -> None:
        for index, node in enumerate(layout.constants):
            if self._uses[node] and node in stage.takes:
                self._assign(node, f"constant(step, {index})")
        for index, node in enumerate(layout.step_reads(stage)):
            if self._uses[node]:
                self._assign(node, f"read(step, {index})")
        for index, node in enumerate(layout.row_reads(stage)):
            if self._uses[node]:
                self._assign(node, f"read_row(step, {index})")

    def _take_up(self, own: set[Node]) -> None:
        for word, places in (("held", self._held), ("carried", self._carried)):
            for node in dict.fromkeys(places):
                if self._uses[node] and node not in own:
                    self._assign(node, f"{word}(step, {places.index(node)})")

    def _left(self, word: str, place: int, node: Node) -> str:
        return f"{word}(step, {place}, {self._texts[node].code})"

    def _end_phase(self, phase: Phase) -> None:
        self.lines += [self._left("carry", self._carried.index(n), n) for n in phase.carries]
        for call in phase.calls:
            first, batch = self._carried.index(call), _BATCHES[self._variants.get(call, call.kind)]
            self.declarations.add(f'void {batch} "om_{batch}"(vec*, int)')
            self.lines += [self._left("carry", *each) for each in enumerate(call.args, first)]
            self.lines.append(f"call_once(step, {first}, {batch})")

    def _compute(self, nodes: list[Node]) -> None:
        for node in nodes:
            text = self._texts[node] = self._expression(node)
            stands_out = (
                node in self._names or self._uses[node] > 1 or len(text.code) > _LONGEST_EXPRESSION
            )
            if node.args and stands_out:
                self._assign(node, text.code)

    def _expression(self, node: Node) -> _Text:
        if node.kind == "constant":
            return _Text(_number(node.value))
        args = [self._texts[arg] for arg in node.args]
        if node in self._hasty:
            return _Text(f"{GUARDED_VARIANTS[node.kind]}(step, {args[0].code}, {args[1].code})")
        if node.kind in ("add", "subtract") and self._fuses_into_sum(node.args[1]):
            factor, term = node.args[1].args
            signed = _number(factor.value if node.kind == "add" else -factor.value)
            return _Text(f"muladd({signed}, {self._texts[term].code}, {args[0].code})")
        if node.kind in _PRECEDENCE and node not in self._variants:
            own, symbol = _PRECEDENCE[node.kind], PRIMITIVES[node.kind].symbol
            if len(args) == 1:
                return _Text(f"{symbol}{args[0].within(_ATOM)}", own)
            return _Text(f"{args[0].within(own)} {symbol} {args[1].within(own + 1)}", own)
        function = self._variants.get(node, node.kind)
        if function == DIVISION_BY_TURNS:
            return _Text(f"{function}(step, {args[0].code}, {args[1].code})")
        parameters = ", ".join(map(_type_of, node.args))
        self.declarations.add(f'{_type_of(node)} {function} "om_{function}"({parameters})')
        return _Text(f"{function}({', '.join(arg.code for arg in args)})")

    def _fuses_into_sum(self, node: Node) -> bool:
        """A product by a power of two, not yet worked out. Fusing it rounds alike, unless it is
        subnormal, which could still spoil a tie that two sweeps must agree on.
        """
        if self._has_rows or node.kind != "multiply" or self._texts[node].precedence == _ATOM:
            return False
        return is_literal(node.args[0]) and abs(math.frexp(node.args[0].value)[0]) == 0.5

    def _deliver(self, layout: Layout, stage: Stage) -> None:
        for index, check in stage.checks.items():
            code = len(layout.kernel.checks) - index
            self.lines.append(f"require(step, {code}, {self._texts[check].code})")
        for alarm in stage.alarms:
            self.declarations.add('void widen_if "om_widen_if"(mask)')
            self.lines.append(f"widen_if({self._texts[alarm].code})")
        for index, node in enumerate([*stage.outputs.values(), *stage.passes_on]):
            value = self._texts[node].code
            if node not in layout.usually_needed and stage.level is not Level.CALL:
                value = f"{value} if HANDLES_RARE else number(0.0)"
            self.lines.append(f"write(step, {index}, {value})")
        for index, (kind, node) in enumerate(stage.folds()):
            self.lines.append(self._fold(index, kind, node, stage))
        if layout.takes_ways_in_turn(stage):
            self.lines.append("end_way()")

    def _fold(self, index: int, kind: str, node: Node, stage: Stage) -> str:
        if kind in ("count", "max_abs"):
            return f"fold_{kind}(step, {index}, {self._texts[node].code})"
        if kind == "sum" and node.kind == "multiply" and node not in stage.takes:
            factors = ", ".join(self._texts[arg].code for arg in node.args)
            return f"fold_product(step, {index}, {factors})"
        return f"fold(step, {index}, {kind.upper()}, {self._texts[node].code})"
