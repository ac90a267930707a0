"""Syntax trees to graphs, against an allow-list. Nothing is evaluated as Python."""

from __future__ import annotations

import ast
import math
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import pairwise

from opmill_codegen.algebra.graph import REDUCTIONS, ROW_INDEX, ROW_SIZE, Node, constant
from opmill_codegen.algebra.primitives import ALIASES, PARAMETERS, PRIMITIVES, UNCALLABLE_KINDS
from opmill_codegen.algebra.simplify import as_condition, as_number, fold
from opmill_codegen.algebra.syntax import FormulaError, Syntax, read_syntax

BUILTIN_VALUES: Mapping[str, Node] = {
    "pi": constant(math.pi),
    "inf": constant(math.inf),
    "nan": constant(math.nan),
    "row_size": ROW_SIZE,
    "row_index": ROW_INDEX,
}
BUILTIN_ARITIES: Mapping[str, int] = {
    **dict.fromkeys(REDUCTIONS, 1),
    **{name: row.arity for name, row in PRIMITIVES.items() if name not in UNCALLABLE_KINDS},
    **{name: arity for name, (arity, _) in ALIASES.items()},
}

_OPERATORS: Mapping[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "power",
    ast.USub: "negative",
    ast.Not: "logical_not",
    ast.And: "logical_and",
    ast.Or: "logical_or",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
}
_REFUSALS: Mapping[type[ast.AST], str] = {
    ast.BitXor: "`^` is not a power; did you mean `**`?",
    ast.BitAnd: "`&` is not allowed; did you mean `and`?",
    ast.BitOr: "`|` is not allowed; did you mean `or`?",
    ast.Invert: "`~` is not allowed; did you mean `not`?",
    ast.MatMult: "`@` is not allowed; a dot product is `sum(a * b)`",
    ast.FloorDiv: "`//` is not allowed; write `floor(a / b)`",
    ast.Mod: "`%` is not allowed; write `a - b * floor(a / b)`",
    ast.Subscript: "a formula cannot index; pick with `sum(where(row_index == i, x, 0))`",
    ast.Attribute: "a formula has no modules or methods; write `exp(x)` or `sum(x)`",
    ast.Tuple: "a formula has one value, but this comma makes several",
}


class Scope:
    """What the names in a formula mean. This one knows the given values and the primitives."""

    def __init__(self, values: Mapping[str, Node]) -> None:
        self.values = {**BUILTIN_VALUES, **values}

    def value(self, name: str) -> Node:
        return self.values[name]

    def call(self, name: str, args: Sequence[Node], keywords: Mapping[str, Node]) -> Node:
        arity = BUILTIN_ARITIES[name]
        if keywords:
            reduces = name in (*REDUCTIONS, "mean")
            hint = "; it runs over the op's `axis`" if reduces else ""
            raise FormulaError(f"`{name}` takes no keyword arguments{hint}")
        if len(args) != arity:
            wanted = "1 argument" if arity == 1 else f"{arity} arguments"
            pairs = name in ("max", "min") and len(args) == 2
            hint = f"; did you mean `{name}imum`?" if pairs else ""
            raise FormulaError(f"`{name}` takes {wanted}, not {len(args)}{hint}")
        if name in ALIASES:
            return formula(ALIASES[name][1], **dict(zip(PARAMETERS, args, strict=False)))
        return _typed(name, *args)


def formula(text: str, /, **values: Node) -> Node:
    """The number that one of the generator's own formulas stands for."""
    return as_number(parse(read_syntax(text), Scope(values)))


def parse(syntax: Syntax, scope: Scope) -> Node:
    """The graph of a formula, which may be a number or a condition."""
    return _Parser(syntax, scope).visit(syntax.tree)


def _typed(kind: str, *args: Node) -> Node:
    conditions = PRIMITIVES[kind].condition_args if kind in PRIMITIVES else ()
    converted = (
        as_condition(arg) if position in conditions else as_number(arg)
        for position, arg in enumerate(args)
    )
    return fold(kind, *converted)


def _joined(kind: str, conditions: Sequence[Node]) -> Node:
    return reduce(lambda left, right: _typed(kind, left, right), conditions)


class _Parser:
    def __init__(self, syntax: Syntax, scope: Scope) -> None:
        self._syntax = syntax
        self._scope = scope

    def visit(self, node: ast.expr) -> Node:
        match node:
            case ast.Constant(value=int() | float() as value):
                return self._number(value, node)
            case ast.Name(id=name):
                return self._value(name, node)
            case ast.UnaryOp(op=ast.UAdd()):
                return as_number(self.visit(node.operand))
            case ast.UnaryOp():
                return _typed(self._kind(node.op, node), self.visit(node.operand))
            case ast.BinOp():
                kind = self._kind(node.op, node)
                return _typed(kind, self.visit(node.left), self.visit(node.right))
            case ast.BoolOp():
                return _joined(self._kind(node.op, node), list(map(self.visit, node.values)))
            case ast.Compare():
                return self._comparison(node)
            case ast.IfExp():
                return _typed("where", *map(self.visit, (node.test, node.body, node.orelse)))
            case ast.Call(func=ast.Name(id=name)):
                return self._call(name, node)
            case ast.Call():
                raise self._refusal(node.func, node)
        raise self._refusal(node, node)

    def _refusal(self, construct: ast.AST, node: ast.expr) -> FormulaError:
        general = "a formula holds only numbers, names, calls, arithmetic and comparisons"
        message = _REFUSALS.get(type(construct), general)
        if isinstance(node, ast.BinOp):
            return FormulaError(message, self._syntax.operator_offset(node))
        return FormulaError(message, self._syntax.offset(node))

    def _kind(self, operator: ast.AST, node: ast.expr) -> str:
        if type(operator) not in _OPERATORS:
            raise self._refusal(operator, node)
        return _OPERATORS[type(operator)]

    def _number(self, value: float, node: ast.expr) -> Node:
        try:
            return constant(value)
        except OverflowError:
            raise FormulaError("this number is too large", self._syntax.offset(node)) from None

    def _value(self, name: str, node: ast.expr) -> Node:
        try:
            return self._scope.value(name)
        except FormulaError as error:
            error.offset = self._syntax.offset(node)
            raise

    def _comparison(self, node: ast.Compare) -> Node:
        kinds = [self._kind(operator, node) for operator in node.ops]
        pairs = pairwise(map(self.visit, [node.left, *node.comparators]))
        links = [_typed(kind, *pair) for kind, pair in zip(kinds, pairs, strict=True)]
        return _joined("logical_and", links)

    def _call(self, name: str, node: ast.Call) -> Node:
        args = list(map(self.visit, node.args))
        keywords: dict[str, Node] = {}
        for keyword in node.keywords:
            if keyword.arg is None or keyword.arg in keywords:
                raise FormulaError("name each argument once", self._syntax.offset(keyword))
            keywords[keyword.arg] = self.visit(keyword.value)
        try:
            return self._scope.call(name, args, keywords)
        except FormulaError as error:
            error.offset = self._syntax.offset(node)
            raise
