"""One op's keys, read and checked, with its formulas still as text."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from opmill_codegen.algebra.syntax import hides_code
from opmill_codegen.model import Attr, Input
from opmill_codegen.spec import schema
from opmill_codegen.spec.source import Problem, Problems, quote, suggest_or_list
from opmill_codegen.spec.tree import Item, Scalar, Series, Table
from opmill_codegen.spec.values import (
    is_null,
    normal_name,
    read_choice,
    read_flag,
    read_integer,
    read_number,
    read_record,
    read_scalar,
    read_series,
    read_table,
    read_value_name,
    unexpected,
)

Value = TypeVar("Value")
Axis = int | Literal["all", "non_batch"]


@dataclass
class Declaration:
    key: Scalar
    entries: Mapping[str, Item]
    doc: str = ""
    inputs: list[Input] = field(default_factory=list)
    attrs: list[Attr] = field(default_factory=list)
    axis: Axis | None = None
    loss: bool = False
    reduction: str | None = None
    checks: list[Scalar] = field(default_factory=list)
    lets: dict[str, Scalar] = field(default_factory=dict)
    forward: Scalar | None = None
    gradients: dict[str, Scalar | None] = field(default_factory=dict)
    hessians: dict[str, Scalar | None] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    value_keys: dict[str, Scalar] = field(default_factory=dict)
    """Where each input, attr and `let` is named, those with problems too."""

    @property
    def name(self) -> str:
        return self.key.text

    def formulas(self) -> list[Scalar]:
        derivatives = [*self.gradients.values(), *self.hessians.values()]
        written = [*self.checks, *self.lets.values(), self.forward, *derivatives]
        return [formula for formula in written if formula is not None]


def read_declaration(key: Scalar, item: Item, problems: Problems) -> Declaration:
    entries = read_record(item, schema.OP, f"the op `{key.text}`", problems)
    return _Reader(Declaration(key, entries), problems).read()


def _read_formula(item: Item, wanted: str = "a formula") -> Scalar:
    formula = read_scalar(item, wanted)
    if hides_code(formula.text, formula.as_written()):
        message = "YAML joins these lines, so this comment would hide the rest of the formula"
        place = formula.place_of(formula.text.find("#"))
        raise Problem(place, f"{message}; write it in a `|` block")
    return formula


def _read_derivative(item: Item, what: str) -> Scalar | None:
    if isinstance(item, Scalar) and not item.text:
        raise unexpected(item, f"a formula, or `null` for no {what}")
    return None if is_null(item) else _read_formula(item)


def _read_axis(item: Item) -> Axis:
    if isinstance(item, Scalar) and item.text.replace("_", "").isalpha():
        return "all" if read_choice(item, schema.NAMED_AXES, "axis") == "all" else "non_batch"
    axis = read_integer(item, "an integer, `all` or `non_batch`")
    if not -schema.MAX_RANK <= axis < schema.MAX_RANK:
        raise Problem(item.place, f"an array has at most {schema.MAX_RANK} axes")
    return axis


def _read_rank(item: Item) -> int:
    rank = read_integer(item)
    if not 0 <= rank <= schema.MAX_RANK:
        raise unexpected(item, f"a rank from 0 to {schema.MAX_RANK}")
    return rank


def _read_range(item: Item) -> tuple[float, float]:
    bounds = [read_number(bound) for bound in read_series(item, "[low, high]")]
    if len(bounds) != 2 or not 0 <= bounds[1] - bounds[0] < math.inf:
        raise Problem(item.place, "`sample` is [low, high]: two finite numbers, in that order")
    return bounds[0], bounds[1]


def _read_truth(item: Item) -> float:
    if isinstance(item, Scalar) and item.text in ("0", "1"):
        return float(item.text)
    return float(read_flag(item))


def _read_reduction(item: Item) -> str:
    return read_choice(item, schema.LOSS_REDUCTIONS, "reduction")


class _Reader:
    def __init__(self, op: Declaration, problems: Problems) -> None:
        self._op = op
        self._problems = problems

    def read(self) -> Declaration:
        op = self._op
        if not is_null(op.entries.get("doc")):
            doc = self._get(op.entries, "doc", lambda item: read_scalar(item, "text").text)
            op.doc = (doc or "").strip()
        op.axis = self._get(op.entries, "axis", _read_axis)
        op.loss = bool(self._get(op.entries, "loss", read_flag))
        op.forward = self._get(op.entries, "forward", _read_formula)
        self._read_loss_reduction()
        self._each("inputs", self._read_input)
        self._each("attrs", self._read_attr)
        self._each("let", self._read_let)
        self._each("grad", self._read_gradient)
        self._each("hess", self._read_hessian)
        op.checks += self._read_checks(op.entries)
        op.names = self._get(op.entries, "names", self._read_names) or {}
        self._check_inputs()
        self._check_axis()
        return op

    def _get(
        self, entries: Mapping[str, Item], key: str, read: Callable[[Item], Value]
    ) -> Value | None:
        if key in entries:
            with self._problems.collect():
                return read(entries[key])
        return None

    def _each(self, section: str, read: Callable[[Scalar, Item], None]) -> None:
        wanted = f"`{section}` as a mapping, with a `name: ...` line for each entry"
        table = self._get(self._op.entries, section, lambda item: read_table(item, wanted))
        if table is not None:
            for name, key in table.keys.items():
                with self._problems.collect():
                    read(key, table.values[name])

    def _read_loss_reduction(self) -> None:
        op = self._op
        reduction = self._get(op.entries, "reduction", _read_reduction)
        if op.loss:
            op.reduction = reduction or schema.DEFAULT_REDUCTION
        elif reduction:
            self._problems.add(op.entries["reduction"].place, "`reduction` needs `loss: true`")

    def _declare(self, key: Scalar) -> str:
        first = self._op.value_keys.setdefault(normal_name(key.text), key)
        if first is not key:
            line = first.place.location.line
            raise Problem(key.place, f"the name {quote(key.text)} is taken, on line {line}")
        return read_value_name(key)

    def _read_input(self, key: Scalar, item: Item) -> None:
        name = self._declare(key)
        entries: Mapping[str, Item] = {"dtype": item}
        if isinstance(item, Table):
            entries = read_record(item, schema.INPUT, f"the input `{name}`", self._problems)
        dtype = self._get(
            entries, "dtype", lambda it: read_choice(it, schema.DTYPE_CLASSES, "dtype")
        )
        per = self._get(entries, "per", lambda it: read_choice(it, ("row",), "`per`"))
        entry = Input(
            name,
            dtype or "float",
            rank=self._get(entries, "rank", _read_rank),
            per_row=per is not None,
            default=self._get(entries, "default", _read_truth if dtype == "bool" else read_number),
            broadcast=bool(self._get(entries, "broadcast", read_flag)),
            sample=self._get(entries, "sample", _read_range),
        )
        earlier = self._op.inputs[-1:]
        self._op.inputs.append(entry)
        self._op.checks += self._read_checks(entries)
        if entry.default is None:
            if earlier and earlier[0].default is not None:
                raise Problem(key.place, f"`{name}` has no default, so it must come earlier")
        elif entry.dtype == "integer" and not entry.default.is_integer():
            raise unexpected(entries["default"], "a whole number")

    def _read_attr(self, key: Scalar, item: Item) -> None:
        name = self._declare(key)
        entries: Mapping[str, Item] = {"default": item}
        if isinstance(item, Table) or is_null(item):
            entries = read_record(item, schema.ATTR, f"the attr `{name}`", self._problems)
        self._op.attrs.append(Attr(name, self._get(entries, "default", read_number)))
        self._op.checks += self._read_checks(entries)

    def _read_checks(self, entries: Mapping[str, Item]) -> Iterator[Scalar]:
        if "check" in entries:
            item = entries["check"]
            for condition in item.items if isinstance(item, Series) else [item]:
                with self._problems.collect():
                    yield _read_formula(condition, "a condition")

    def _read_let(self, key: Scalar, item: Item) -> None:
        name = self._declare(key)
        self._op.lets[name] = _read_formula(item)

    def _read_gradient(self, key: Scalar, item: Item) -> None:
        gradient = _read_derivative(item, "gradient")
        self._op.gradients[self._input_name(key, differentiated=bool(gradient))] = gradient

    def _read_hessian(self, key: Scalar, item: Item) -> None:
        hessian = _read_derivative(item, "Hessian")
        name = self._input_name(key, differentiated=bool(hessian))
        if hessian and self._op.gradients.get(name, item) is None:
            raise Problem(key.place, f"`{name}` has no gradient, so it cannot have a `hess`")
        self._op.hessians[name] = hessian

    def _input_name(self, key: Scalar, *, differentiated: bool) -> str:
        name = normal_name(key.text)
        dtypes = {entry.name: entry.dtype for entry in self._op.inputs}
        if name not in dtypes:
            raise Problem(
                key.place, f"{quote(name)} is not an input{suggest_or_list(name, dtypes)}"
            )
        if differentiated and dtypes[name] in ("integer", "bool"):
            raise Problem(key.place, f"`{name}` is `{dtypes[name]}`, so it has no derivative")
        return name

    def _read_names(self, item: Item) -> dict[str, str]:
        entries = read_record(item, schema.NAMES, "`names`", self._problems)
        return {key: read_scalar(value, "a name").text for key, value in entries.items()}

    def _check_inputs(self) -> None:
        op = self._op
        item = op.entries.get("inputs")
        if item is None:
            return
        if is_null(item) or (isinstance(item, Table) and not item.keys):
            self._problems.add(item.place, "an op needs at least one input")
        elif op.inputs and all(entry.per_row for entry in op.inputs):
            self._problems.add(item.place, "rows need an input that is not `per: row`")

    def _check_axis(self) -> None:
        op = self._op
        ranks = [entry.rank for entry in op.inputs if not entry.per_row]
        if not isinstance(op.axis, int) or None in ranks:
            return
        rank = max(filter(None, ranks), default=1)
        if ranks and not -rank <= op.axis < rank:
            message = f"inputs of rank {rank} have no axis {op.axis}"
            self._problems.add(op.entries["axis"].place, message)
