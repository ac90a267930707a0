"""A set of ops that can call one another."""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from opmill_codegen.algebra.calls import Call, Function
from opmill_codegen.algebra.graph import Node
from opmill_codegen.algebra.parsing import BUILTIN_ARITIES
from opmill_codegen.algebra.syntax import FormulaError, read_syntax
from opmill_codegen.model import OpSpec
from opmill_codegen.spec import schema
from opmill_codegen.spec.declaration import Declaration, read_declaration
from opmill_codegen.spec.elaborate import elaborate
from opmill_codegen.spec.formulas import FormulaReader, blaming
from opmill_codegen.spec.scope import ROW_CALLS, Callee, OpScope
from opmill_codegen.spec.source import (
    AlreadyReported,
    Place,
    Problem,
    Problems,
    Source,
    quote,
    suggest,
)
from opmill_codegen.spec.tree import Item, Scalar, read_tree
from opmill_codegen.spec.values import read_integer, read_table

MAX_CALL_NESTING = 20
_ALWAYS_PRIMITIVE = (*ROW_CALLS, "where")


def is_private(name: str) -> bool:
    """A private op serves its own pack's formulas, and gets no kernels."""
    return name.startswith("_")


class Pack:
    def __init__(
        self,
        problems: Problems,
        catalogue: Callable[[], Pack] | None = None,
        *,
        direct_logarithms: bool = False,
    ) -> None:
        self.problems = problems
        self._catalogue = catalogue
        self._direct_logarithms = direct_logarithms
        self.has_direct_logarithms = False
        self._items: dict[str, tuple[Scalar, Item]] = {}
        self._defined: dict[str, tuple[Declaration, Callee] | None] = {}
        self._in_progress: list[str] = []

    def add(self, source: Source) -> list[str]:
        """Registers a file's ops, and returns their names."""
        names = []
        with self.problems.collect():
            root = read_tree(source, self.problems)
            if root is None:
                raise Problem(Place(source, 0), "this file is empty; a spec maps op names to ops")
            table = read_table(root, "a mapping from op names to ops")
            if "$format" in table.values:
                _check_format(table.values["$format"])
            if {"inputs", "forward"} <= table.keys.keys():
                raise Problem(root.place, "start with the op's name, and indent its keys below it")
            for name, key in table.keys.items():
                if name not in schema.FILE["properties"]:
                    with self.problems.collect():
                        self._register(key, table.values[name])
                        names.append(name)
        return names

    def spec(self, name: str) -> OpSpec:
        return elaborate(*self._define(name), self.problems)

    def _register(self, key: Scalar, item: Item) -> None:
        name = key.text
        if name.startswith("$"):
            hint = suggest(name, schema.FILE["properties"])
            raise Problem(key.place, f"the format has no key {quote(name)}{hint}")
        if not re.fullmatch(schema.OP_NAME_PATTERN, name):
            rule = "use up to 100 ASCII letters, digits and `_`, and start with a letter"
            raise Problem(key.place, f"{quote(name)} cannot name an op: {rule}")
        if keyword.iskeyword(name):
            raise Problem(key.place, f"`{name}` is a Python keyword; call the op `{name}_`")
        if name in self._items:
            first = self._items[name][0].place
            raise Problem(key.place, f"the op `{name}` is already defined at {first}")
        self._items[name] = key, item

    def _define(self, name: str) -> tuple[Declaration, Callee]:
        if name not in self._defined:
            self._in_progress.append(name)
            failures = self.problems.failures
            defined = None
            with self.problems.collect():
                defined = self._read(name)
            self._defined[name] = defined if self.problems.failures == failures else None
            self._in_progress.pop()
        defined = self._defined[name]
        if defined is None:
            raise AlreadyReported
        return defined

    def _read(self, name: str) -> tuple[Declaration, Callee]:
        op = read_declaration(*self._items[name], self.problems)
        callees = self._callees(op)
        nesting = 1 + max((callee.nesting for callee in callees.values() if callee), default=0)
        if nesting > MAX_CALL_NESTING:
            raise _too_deep(op.key.place)
        scope = OpScope(op, callees, self._all_names)
        function, checks = FormulaReader(op, scope, self._logarithm_of, self.problems).read()
        if op.forward is not None:
            with blaming(op.forward):
                function.inlined()
        return op, Callee(op.inputs, op.attrs, function, list(dict.fromkeys(checks)), nesting)

    def _callees(self, op: Declaration) -> dict[str, Callee | None]:
        """Defined ahead of parsing, so that deep formulas and deep calls do not multiply."""
        callees: dict[str, Callee | None] = {}
        for text, name, offset in _calls(op):
            owner = None if name in callees else self._owner(name, op.name)
            if owner is not None:
                callees[name] = None
                with self.problems.collect():
                    owner._check_cycle(name, text, offset)
                    callees[name] = owner._define(name)[1]
        return callees

    def _owner(self, name: str, caller: str) -> Pack | None:
        """The pack whose op a call means, if it means an op."""
        is_other_op = name in self._items and name not in (caller, *_ALWAYS_PRIMITIVE)
        if is_other_op and not self._wrap_each_other(name, caller):
            return self
        if name in BUILTIN_ARITIES or is_private(name) or self._catalogue is None:
            return None
        catalogue = self._catalogue()
        return catalogue if name in catalogue._items else None

    def _logarithm_of(self, node: Node) -> Function | None:
        """In the catalogue, `log_f` is the logarithm of its op `f`, or of that primitive."""
        if self._catalogue is None or not self._direct_logarithms:
            return None
        catalogue = self._catalogue()
        names = {op[1].function: name for name, op in catalogue._defined.items() if op}
        name = f"log_{names.get(node.function, '') if isinstance(node, Call) else node.kind}"
        if name not in catalogue._items:
            return None
        self.has_direct_logarithms = True
        return catalogue._define(name)[1].function

    def _wrap_each_other(self, name: str, caller: str) -> bool:
        """Two ops that are named after primitives, and name each other, mean the primitives."""
        if name not in BUILTIN_ARITIES or caller not in BUILTIN_ARITIES:
            return False
        # Defining the callee reports its problems.
        with suppress(Problem):
            callee = read_declaration(*self._items[name], Problems())
            return any(called == caller for _, called, _ in _calls(callee))
        return False

    def _check_cycle(self, name: str, text: Scalar, offset: int) -> None:
        if name in self._in_progress:
            cycle = " -> ".join([*self._in_progress[self._in_progress.index(name) :], name])
            raise Problem(text.place_of(offset), f"ops cannot be recursive: {cycle}")
        if len(self._in_progress) >= MAX_CALL_NESTING:
            raise _too_deep(text.place_of(offset))

    def _all_names(self) -> Iterator[str]:
        yield from self._items
        if self._catalogue is not None:
            yield from (name for name in self._catalogue()._items if not is_private(name))


def _calls(op: Declaration) -> Iterator[tuple[Scalar, str, int]]:
    for text in op.formulas():
        # Parsing the formula reports its errors.
        with suppress(FormulaError):
            yield from ((text, name, offset) for name, offset in read_syntax(text.text).calls())


def _too_deep(place: Place) -> Problem:
    return Problem(place, f"calls between ops nest deeper than the limit of {MAX_CALL_NESTING}")


def _check_format(item: Item) -> None:
    version = read_integer(item)
    if version != schema.FORMAT_VERSION:
        advice = "; upgrade opmill" if version > schema.FORMAT_VERSION else ""
        message = f"this opmill reads format {schema.FORMAT_VERSION}, not {version}{advice}"
        raise Problem(item.place, message)
