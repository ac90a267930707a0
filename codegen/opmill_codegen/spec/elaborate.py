"""Finishes an op: inlines its calls and fills in the derivatives that its spec leaves out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from types import MappingProxyType

from opmill_codegen.algebra.calls import Inliner
from opmill_codegen.algebra.derivatives import final_gradient, final_hessian
from opmill_codegen.algebra.graph import Level, Node, walk
from opmill_codegen.algebra.simplify import FALSE, TRUE
from opmill_codegen.algebra.syntax import FormulaError
from opmill_codegen.model import Check, Derivative, OpSpec, score_inputs
from opmill_codegen.spec.declaration import Declaration
from opmill_codegen.spec.examples import read_examples
from opmill_codegen.spec.formulas import one_line
from opmill_codegen.spec.scope import Callee
from opmill_codegen.spec.source import AlreadyReported, Problem, Problems


def elaborate(op: Declaration, callee: Callee, problems: Problems) -> OpSpec:
    assert op.forward is not None
    function = callee.function
    examples = read_examples(op, function.result_level is Level.ROW, problems)
    inliner = Inliner(function.names)
    with _explaining(op, "inline its calls"):
        forward = inliner.inline(function.body)
        checks = _checks(op, callee, inliner)
    if problems.failures:
        # Nothing will be built, so the refusal need not wait for derivatives.
        raise AlreadyReported
    gradients = _gradients(op, callee, inliner)
    hessians = _hessians(op, callee, inliner, gradients)
    derivatives = [entry.formula for entry in (*gradients.values(), *hessians.values())]
    roots = [forward, *(check.condition for check in checks), *derivatives]
    return OpSpec(
        name=op.name,
        location=op.key.place.location,
        doc=op.doc,
        inputs=tuple(op.inputs),
        attrs=tuple(op.attrs),
        axis=op.axis,
        loss=op.loss,
        reduction=op.reduction,
        result_level=function.result_level,
        forward=forward,
        checks=checks,
        gradients=MappingProxyType(gradients),
        hessians=MappingProxyType(hessians),
        value_names=MappingProxyType(_distinct_names(op, roots, inliner.names)),
        written_lets=MappingProxyType({name: one_line(text) for name, text in op.lets.items()}),
        written_forward=one_line(op.forward),
        names=MappingProxyType(op.names),
        examples=examples,
        definition=function,
    )


@contextmanager
def _explaining(op: Declaration, task: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except FormulaError as error:
        raise Problem(op.key.place, f"`{op.name}`: cannot {task}: {error}{advice}") from None


def _checks(op: Declaration, callee: Callee, inliner: Inliner) -> tuple[Check, ...]:
    checks: dict[Node, Check] = {}
    for written, text in callee.checks:
        condition = inliner.inline(written)
        if condition is FALSE:
            raise Problem(op.key.place, f"`{op.name}` can never pass the check `{text}`")
        if condition is not TRUE:
            read = {node.name for node in walk([condition])}
            subjects = tuple(name for name in (*op.value_keys, "row_size") if name in read)
            checks.setdefault(condition, Check(condition, text, subjects))
    return tuple(checks.values())


def _gradients(op: Declaration, callee: Callee, inliner: Inliner) -> dict[str, Derivative]:
    gradients = {}
    for entry in op.inputs:
        written = op.gradients.get(entry.name)
        is_null = written is None and entry.name in op.gradients
        if entry.dtype in ("float", "numeric") and not is_null:
            advice = "; write it under `grad`, or `null` for none"
            with _explaining(op, f"derive the gradient of `{entry.name}`", advice):
                formula = final_gradient(callee.function, entry.node, inliner)
            gradients[entry.name] = Derivative(formula, one_line(written) if written else None)
    return gradients


def _hessians(
    op: Declaration, callee: Callee, inliner: Inliner, gradients: Mapping[str, Derivative]
) -> dict[str, Derivative]:
    scores = score_inputs(tuple(op.inputs), op.loss) if op.loss or op.axis is None else ()
    hessians = {}
    for entry in op.inputs:
        written = op.hessians.get(entry.name)
        is_derived = entry.name in scores and entry.name in gradients
        if not (written if entry.name in op.hessians else is_derived):
            continue
        advice = "; write it under `hess`, or `null` for none"
        try:
            with _explaining(op, f"derive the Hessian of `{entry.name}`", advice):
                formula = final_hessian(callee.function, entry.node, inliner)
        except Problem:
            if op.loss or written:
                raise
        else:
            hessians[entry.name] = Derivative(formula, one_line(written) if written else None)
    return hessians


def _distinct_names(
    op: Declaration, roots: Iterable[Node], names: Mapping[Node, str]
) -> dict[Node, str]:
    """A name of its own for each named value in use, though called ops may repeat names."""
    own = set(op.value_keys)
    taken = own - set(op.lets)
    distinct = {}
    for node in walk(roots):
        if node.args and node in names:
            name = names[node]
            numbered = (f"{name}_{number}" for number in count(2))
            if name in taken:
                name = next(other for other in numbered if other not in taken and other not in own)
            taken.add(name)
            distinct[node] = name
    return distinct
