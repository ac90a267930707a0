"""The immutable model of an op: all that the generator knows about it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from opmill_codegen.algebra.calls import Function
from opmill_codegen.algebra.derivatives import final_derived_gradient
from opmill_codegen.algebra.graph import Level, Node, symbol

DtypeClass = Literal["float", "numeric", "integer", "bool"]


@dataclass(frozen=True)
class Location:
    file: str
    line: int
    column: int


@dataclass(frozen=True)
class Input:
    name: str
    dtype: DtypeClass
    rank: int | None = None
    per_row: bool = False
    default: float | None = None
    broadcast: bool = False
    sample: tuple[float, float] | None = None

    @property
    def node(self) -> Node:
        return symbol(self.name, Level.ROW if self.per_row else Level.ELEMENT)

    @property
    def is_usually_shared(self) -> bool:
        """Whether it is likely to be small, and the same for all rows, as a scale is."""
        return self.default is not None or self.broadcast


@dataclass(frozen=True)
class Attr:
    name: str
    default: float | None = None

    @property
    def node(self) -> Node:
        return symbol(self.name, Level.CALL)


@dataclass(frozen=True)
class Check:
    """A condition that must hold: the op's own, or that of an op it calls."""

    condition: Node
    text: str
    subjects: tuple[str, ...]
    """The op's inputs and attrs that the condition reads, and `row_size` if it does."""


@dataclass(frozen=True)
class Derivative:
    formula: Node
    written: str | None
    """The spec's own text, or None for a derived formula."""


@dataclass(frozen=True)
class Example:
    arguments: Mapping[str, object]
    out: object
    location: Location


@dataclass(frozen=True, eq=False)
class OpSpec:
    """One op. Its graphs hold only primitives: `let` names, `out` and calls are inlined."""

    name: str
    location: Location
    doc: str
    inputs: tuple[Input, ...]
    attrs: tuple[Attr, ...]
    axis: int | Literal["all", "non_batch"] | None
    """None for an op without rows."""
    loss: bool
    reduction: str | None
    result_level: Level
    """ROW for one value per row, else ELEMENT. The level of `forward` may be lower."""
    forward: Node
    checks: tuple[Check, ...]
    gradients: Mapping[str, Derivative]
    """For each input that has one, in terms of `dout`, and 0 wherever `dout` is exactly 0.

    That of a per-row input is already summed over the row.
    """
    hessians: Mapping[str, Derivative]
    """For a loss's `scores` inputs: the diagonal for sum(dout * forward), masked likewise."""
    value_names: Mapping[Node, str]
    """The `let` names of nodes, called ops' too, so that kernels can use them."""
    written_lets: Mapping[str, str]
    written_forward: str
    names: Mapping[str, str]
    examples: tuple[Example, ...]
    definition: Function
    """The formulas with their calls still in place, from which derivatives are taken."""

    @property
    def dout(self) -> Node:
        return symbol("dout", self.result_level)

    @property
    def scores(self) -> tuple[str, ...]:
        return score_inputs(self.inputs, self.loss)


@dataclass(frozen=True)
class SpecFile:
    name: str
    """The file's name, without its folder."""
    text: str
    """Decoded, with Unix line ends."""
    ops: tuple[OpSpec, ...]
    private_ops: tuple[OpSpec, ...]


def score_inputs(inputs: tuple[Input, ...], loss: bool) -> tuple[str, ...]:
    """The inputs that could be differentiated by default. With several, the caller must choose."""
    for spec in inputs:
        if spec.name in ("predictions", "logits"):
            return (spec.name,)
    floats = tuple(spec.name for spec in inputs if spec.dtype == "float")
    if floats:
        return floats if loss else floats[:1]
    return tuple(spec.name for spec in inputs if spec.dtype == "numeric")[:1]


def parameters_of(op: OpSpec) -> list[Input]:
    """The floats that a fit would adjust. The first input is usually the data, except in a loss
    that has other labels.
    """
    first, *others = op.inputs
    has_other_labels = op.scores == (first.name,) or any(s.dtype != "float" for s in others)
    specs = op.inputs if op.loss and (has_other_labels or first.is_usually_shared) else others
    return [s for s in specs if s.dtype == "float" and s.name in op.gradients and not s.per_row]


def derived_gradient(spec: OpSpec, name: str) -> Node:
    """The gradient of the input `name` as derived from `forward`, even if the spec writes one."""
    (parameter,) = (entry.node for entry in spec.inputs if entry.name == name)
    return final_derived_gradient(spec.definition, parameter)
