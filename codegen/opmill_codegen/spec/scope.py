"""What the names in one op's formulas mean."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from opmill_codegen.algebra.calls import Function, substitute
from opmill_codegen.algebra.graph import REDUCTIONS, ROW_INDEX, ROW_SIZE, Level, Node, constant
from opmill_codegen.algebra.parsing import BUILTIN_ARITIES, Scope
from opmill_codegen.algebra.simplify import as_condition, as_number, is_constant
from opmill_codegen.algebra.syntax import FormulaError
from opmill_codegen.model import Attr, Input
from opmill_codegen.spec.declaration import Declaration
from opmill_codegen.spec.hints import function_hint
from opmill_codegen.spec.source import AlreadyReported, quote, suggest

ROW_CALLS = (*REDUCTIONS, "mean")


@dataclass(frozen=True)
class Callee:
    """As much of an op as its callers need."""

    inputs: Sequence[Input]
    attrs: Sequence[Attr]
    function: Function
    checks: Sequence[tuple[Node, str]]
    nesting: int


class NeedsResult(Exception):
    """A formula reads `out` or `dout`, or a `let` that does, before `forward` is known."""


class OpScope(Scope):
    def __init__(
        self,
        op: Declaration,
        callees: Mapping[str, Callee | None],
        op_names: Callable[[], Iterable[str]],
    ) -> None:
        """`callees` holds the called names that are ops: None for one with a problem."""
        parameters: list[Input | Attr] = [*op.inputs, *op.attrs]
        super().__init__({entry.name: entry.node for entry in parameters})
        self.waiting = {"out", "dout"}
        self.unread = set(op.lets)
        self.inherited_checks: list[tuple[Node, str]] = []
        self.uses_rows = False
        self._op = op
        self._callees = callees
        self._op_names = op_names

    def value(self, name: str) -> Node:
        if name in self.waiting:
            raise NeedsResult(name)
        if name in self.values:
            if self.values[name] in (ROW_SIZE, ROW_INDEX):
                self._need_rows(name)
            return self.values[name]
        if name in self.unread:
            raise FormulaError(f"`{name}` is not defined yet; a `let` sees only those above it")
        if name in self._op.value_keys:
            raise AlreadyReported
        if name == "weights" and self._op.loss:
            raise FormulaError("a loss's formulas are unweighted; opmill applies `weights` itself")
        hint = "; write `exp(1)`" if name == "e" else suggest(name, [*self.values, *self.waiting])
        raise FormulaError(f"unknown name {quote(name)}{hint}")

    def call(self, name: str, args: Sequence[Node], keywords: Mapping[str, Node]) -> Node:
        if name in self._callees:
            callee = self._callees[name]
            if callee is None:
                raise AlreadyReported
            return self._call_op(name, callee, args, keywords)
        if name not in BUILTIN_ARITIES:
            raise self._unknown_function(name)
        node = super().call(name, args, keywords)
        if name in ROW_CALLS:
            self._need_rows(name)
        return node

    def _unknown_function(self, name: str) -> FormulaError:
        if name == self._op.name:
            return FormulaError(f"`{name}` calls itself, and an op cannot be recursive")
        if name in self._op.value_keys:
            return FormulaError(f"`{name}` is a value, not a function; a product needs its `*`")
        hint = function_hint(name, [*BUILTIN_ARITIES, *self._op_names()])
        return FormulaError(f"unknown function {quote(name)}{hint}")

    def _need_rows(self, name: str) -> None:
        self.uses_rows = True
        if "axis" not in self._op.entries:
            raise FormulaError(
                f"`{name}` works on rows, so the op needs an `axis`, such as `axis: -1` or "
                "`axis: all`"
            )

    def _call_op(
        self, name: str, callee: Callee, args: Sequence[Node], keywords: Mapping[str, Node]
    ) -> Node:
        given = _bind(name, callee, args, keywords)
        if callee.function.has_rows:
            self._need_rows(name)
        arguments = [self._input(name, entry, given[entry.name]) for entry in callee.inputs]
        for attr in callee.attrs:
            if given[attr.name].level > Level.CALL:
                message = "is an attr, so it can depend only on numbers, attrs and `row_size`"
                raise FormulaError(f"`{attr.name}` of `{name}` {message}")
            arguments.append(as_number(given[attr.name]))
        bindings = callee.function.bind(arguments)
        for condition, text in callee.checks:
            self.inherited_checks.append((substitute(condition, bindings), f"{text} (in {name})"))
        return callee.function(*arguments)

    def _input(self, name: str, entry: Input, node: Node) -> Node:
        if entry.per_row and node.level is Level.ELEMENT:
            message = "has one value per row, but this gives it one per element"
            raise FormulaError(f"`{entry.name}` of `{name}` {message}")
        if entry.dtype == "integer" and not self._is_integer(node):
            message = "must be an `integer` input, `row_index` or a whole number"
            raise FormulaError(f"`{entry.name}` of `{name}` {message}")
        if entry.rank is not None:
            self._inherit_rank(name, entry.rank, node)
        return as_number(as_condition(node) if entry.dtype == "bool" else node)

    def _inherit_rank(self, name: str, rank: int, node: Node) -> None:
        for position, own in enumerate(self._op.inputs):
            if own.node is node:
                if own.rank not in (None, rank):
                    raise FormulaError(
                        f"`{name}` needs rank {rank}, but `{own.name}` has {own.rank}"
                    )
                self._op.inputs[position] = replace(own, rank=rank)

    def _is_integer(self, node: Node) -> bool:
        integers = [entry.node for entry in self._op.inputs if entry.dtype == "integer"]
        return node in (ROW_INDEX, *integers) or (is_constant(node) and node.value.is_integer())


def _bind(
    name: str, callee: Callee, args: Sequence[Node], keywords: Mapping[str, Node]
) -> dict[str, Node]:
    positional = [entry.name for entry in callee.inputs]
    if len(args) > len(positional):
        hint = f"; give attrs by name, as `{callee.attrs[0].name}=...`" if callee.attrs else ""
        inputs = ", ".join(positional)
        raise FormulaError(f"`{name}` takes ({inputs}), not {len(args)} arguments{hint}")
    parameters: list[Input | Attr] = [*callee.inputs, *callee.attrs]
    defaults = {entry.name: entry.default for entry in parameters}
    given = dict(zip(positional, args, strict=False))
    for keyword, node in keywords.items():
        if keyword not in defaults:
            hint = "; the caller's applies" if keyword == "axis" else suggest(keyword, defaults)
            raise FormulaError(f"`{name}` takes no {quote(keyword)} in a formula{hint}")
        if keyword in given:
            raise FormulaError(f"`{name}` is given `{keyword}` twice")
        given[keyword] = node
    for parameter, default in defaults.items():
        if parameter not in given:
            if default is None:
                raise FormulaError(f"this call of `{name}` lacks `{parameter}`")
            given[parameter] = constant(default)
    return given
