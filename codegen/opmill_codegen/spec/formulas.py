"""Parses all of one op's formulas into a function that other ops can call."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from opmill_codegen.algebra.calls import Call, Function, dependents
from opmill_codegen.algebra.graph import Node
from opmill_codegen.algebra.logarithms import LogarithmFinder
from opmill_codegen.algebra.parsing import parse
from opmill_codegen.algebra.ramps import with_even_ramps
from opmill_codegen.algebra.simplify import (
    ZERO,
    as_condition,
    as_number,
    is_condition,
    is_indicator,
)
from opmill_codegen.algebra.stable_forms import with_stable_forms
from opmill_codegen.algebra.syntax import FormulaError, read_syntax
from opmill_codegen.spec.declaration import Declaration
from opmill_codegen.spec.scope import NeedsResult, OpScope
from opmill_codegen.spec.source import Problem, Problems
from opmill_codegen.spec.tree import Scalar


@contextmanager
def blaming(text: Scalar) -> Iterator[None]:
    """Gives a formula's errors their place in the file."""
    try:
        yield
    except FormulaError as error:
        raise Problem(text.place_of(error.offset), str(error)) from None
    except NeedsResult as error:
        name = str(error)
        route = "" if name in ("out", "dout") else ", which depends on `out` or `dout`,"
        message = f"`{name}`{route} can be used only for `grad` and `hess`"
        raise Problem(text.place_of(max(0, text.text.find(name))), message) from None


def one_line(text: Scalar) -> str:
    return " ".join(read_syntax(text.text).line.split())


class FormulaReader:
    def __init__(
        self, op: Declaration, scope: OpScope, logarithm_of: LogarithmFinder, problems: Problems
    ) -> None:
        self._op = op
        self._scope = scope
        self._logarithm_of = logarithm_of
        self._problems = problems
        self._names: dict[Node, str] = {}

    def read(self) -> tuple[Function, list[tuple[Node, str]]]:
        """The function and its checks. After a problem they are only stand-ins."""
        failures = self._problems.failures
        waiting = self._read_lets(list(self._op.lets))
        checks = self._read_checks()
        function = self._read_forward()
        checks += self._scope.inherited_checks
        if self._problems.failures == failures:
            self._check_axis()
        self._scope.waiting.clear()
        self._scope.unread.update(waiting)
        self._scope.values |= {"out": function(*function.parameters), "dout": function.dout}
        self._read_lets(waiting)
        self._read_derivatives(function)
        return function, checks

    def _parse(self, text: Scalar) -> Node:
        return parse(read_syntax(text.text), self._scope)

    def _read_lets(self, names: list[str]) -> list[str]:
        """Returns those that must wait for `forward`."""
        waiting = []
        for name in names:
            text = self._op.lets[name]
            with self._problems.collect(), blaming(text):
                try:
                    self._scope.values[name] = self._parse(text)
                    self._names.setdefault(self._scope.values[name], name)
                except NeedsResult:
                    waiting.append(name)
                    self._scope.waiting.add(name)
            self._scope.unread.discard(name)
        return waiting

    def _read_checks(self) -> list[tuple[Node, str]]:
        checks = []
        for text in self._op.checks:
            with self._problems.collect(), blaming(text):
                condition = self._parse(text)
                if not self._is_true_or_false(condition):
                    raise FormulaError("a check is a condition, such as `x > 0`")
                checks.append((as_condition(condition), one_line(text)))
        return checks

    def _is_true_or_false(self, node: Node) -> bool:
        if isinstance(node, Call):
            return is_indicator(node.function.inlined()[0])
        flags = [entry.node for entry in self._op.inputs if entry.dtype == "bool"]
        return is_condition(node) or node in flags

    def _read_forward(self) -> Function:
        op = self._op
        body = ZERO
        if op.forward is not None:
            with self._problems.collect(), blaming(op.forward):
                body = as_number(self._parse(op.forward))
                body = with_even_ramps(body, self._names)
                # Written derivatives may share the terms of `forward`, just as it is written.
                if not any([*op.gradients.values(), *op.hessians.values()]):
                    body = with_stable_forms(body, self._names, self._logarithm_of)
        parameters = [entry.node for entry in op.inputs] + [entry.node for entry in op.attrs]
        # Without inputs the op has a problem already, but `out` must still stand for something.
        return Function(tuple(parameters) or (ZERO,), body, "axis" in op.entries, names=self._names)

    def _check_axis(self) -> None:
        op = self._op
        per_row = [entry.name for entry in op.inputs if entry.per_row]
        if "axis" not in op.entries and per_row:
            place = op.value_keys[per_row[0]].place
            self._problems.add(
                place, "`per: row` needs the op to have an `axis`, such as `axis: -1`"
            )
        elif "axis" in op.entries and op.forward and not (per_row or self._scope.uses_rows):
            message = "`axis` has no effect, as the op has no reduction such as `sum`; remove it"
            self._problems.add(op.entries["axis"].place, message)

    def _read_derivatives(self, function: Function) -> None:
        for entry in self._op.inputs:
            gradient = self._op.gradients.get(entry.name)
            if gradient is not None:
                with self._problems.collect(), blaming(gradient):
                    function.written_gradients[entry.node] = as_number(self._parse(gradient))
            elif entry.name in self._op.gradients or entry.dtype in ("integer", "bool"):
                function.held.add(entry.node)
            if hessian := self._op.hessians.get(entry.name):
                with self._problems.collect(), blaming(hessian):
                    function.written_hessians[entry.node] = self._read_hessian(hessian, function)

    def _read_hessian(self, text: Scalar, function: Function) -> Node:
        hessian = as_number(self._parse(text))
        if hessian in dependents(hessian, function.dout):
            message = "`hess` is the second derivative of `forward` alone, so it has no `dout`"
            raise FormulaError(message, max(0, text.text.find("dout")))
        return hessian
