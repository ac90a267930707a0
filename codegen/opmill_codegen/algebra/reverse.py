"""Reverse-mode differentiation, through reductions, broadcasting and calls."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from opmill_codegen.algebra.affine import Variables
from opmill_codegen.algebra.bounds import is_bounded
from opmill_codegen.algebra.calls import Call, Function, check_size, dependents, substitute
from opmill_codegen.algebra.chain import Adjoint, is_tame
from opmill_codegen.algebra.graph import REDUCTIONS, Level, Node, walk
from opmill_codegen.algebra.masking import mask_products
from opmill_codegen.algebra.partials import partial, switches
from opmill_codegen.algebra.radicands import freedom_of
from opmill_codegen.algebra.shifts import idle_shifts
from opmill_codegen.algebra.shortcuts import Shortcuts
from opmill_codegen.algebra.simplify import ONE, ZERO, fold, is_condition, is_zero

UNIT = Adjoint(ONE)


def gradient(root: Node, target: Node, frozen: set[Node], seed: Adjoint = UNIT) -> Node:
    """The derivative of sum(seed * root) by each element of `target`, `frozen` held constant."""
    adjoints = propagate(root, target, seed, frozen.__contains__, sums=True)
    return adjoints[target].node if target in adjoints else ZERO


def propagate(
    root: Node, target: Node, seed: Adjoint, stop: Callable[[Node], bool], *, sums: bool
) -> dict[Node, Adjoint]:
    """The adjoints of the nodes that read `target`, going no further than `stop`.

    With `sums`, what flows from a row's elements into a value of the whole row is summed.
    """
    active = dependents(root, target)
    check_size(len(active))
    adjoints = {root: seed} if root in active else {}
    unsummed: dict[Node, Adjoint] = {}
    shortcuts = Shortcuts(Variables(active.__contains__, stop))
    for node in reversed(walk([root], stop)):
        if node in unsummed:
            _accumulate(adjoints, node, unsummed[node].summed())
        if node not in adjoints or stop(node):
            continue
        adjoint, freedom = adjoints[node], freedom_of(node, target)
        if freedom is not ONE:
            adjoint = adjoint.settled().times(freedom)
        for position, arg in enumerate(node.args):
            if arg not in active or is_condition(arg):
                continue
            for source, flow in _flows(node, position, adjoint, shortcuts):
                spreads = sums and source.level < _argument_level(node, position)
                _accumulate(unsummed if spreads else adjoints, source, flow)
    return {node: adjoint.settled() for node, adjoint in adjoints.items()}


def _accumulate(adjoints: dict[Node, Adjoint], node: Node, flow: Adjoint) -> None:
    if not is_zero(flow.node):
        adjoints[node] = adjoints[node] + flow if node in adjoints else flow


def _argument_level(node: Node, position: int) -> Level:
    """The level to which `node` broadcasts that argument."""
    if isinstance(node, Call) and node.function.has_rows:
        return node.function.parameters[position].level
    return Level.ELEMENT if node.kind in REDUCTIONS else node.level


def _flows(
    node: Node, position: int, adjoint: Adjoint, shortcuts: Shortcuts
) -> list[tuple[Node, Adjoint]]:
    """Where each goes, which is that argument or a node under it, and the flow itself."""
    if isinstance(node, Call):
        return [_flow_through_call(node, position, adjoint, shortcuts)]
    if slopes := shortcuts.of_primitive(node, position, adjoint):
        return [(slope.source, adjoint.along(slope)) for slope in slopes]
    flow = adjoint.times(partial(node, position), switches=switches(node, position))
    return [(node.args[position], flow)]


def _flow_through_call(
    call: Call, position: int, adjoint: Adjoint, shortcuts: Shortcuts
) -> tuple[Node, Adjoint]:
    function, source = call.function, call.args[position]
    local = pullback(function, function.parameters[position])
    bindings = function.bind(call.args)
    if function.mixes_elements:
        bindings[function.dout] = adjoint.settled().node
        return source, Adjoint(substitute(local, bindings), switched=True)
    selects, local = _can_ignore_arguments(function), substitute(local, bindings)
    if slope := shortcuts.of_call(source, local, adjoint):
        source, local, selects = slope.source, slope.early, selects or slope.switches
    if selects and not (is_tame(local) or is_bounded(local)):
        # Either factor can then be infinite where the other is 0.
        adjoint = replace(adjoint, switched=True)
    return source, adjoint.times(local, switches=selects)


def _can_ignore_arguments(function: Function) -> bool:
    nodes = walk([function.inlined()[0]])
    return any(switches(node, position) for node in nodes for position in range(len(node.args)))


def pullback(function: Function, parameter: Node) -> Node:
    """The gradient that callers use: for a `dout` of 1, unless the function mixes elements."""
    if parameter in function.held:
        return ZERO
    if parameter not in function.pullbacks:
        function.pullbacks[parameter] = _with_written_hessian(
            function, parameter, _pullback(function, parameter)
        )
    return function.pullbacks[parameter]


def derived_pullback(function: Function, parameter: Node) -> Node:
    seed = Adjoint(function.dout, switched=True) if function.mixes_elements else UNIT
    return gradient(function.body, parameter, idle_shifts(function.body), seed)


def summed_for(parameter: Node, derivative: Node) -> Node:
    """A written derivative of a per-row input may leave the sum over the row to us."""
    return fold("sum", derivative) if parameter.level < derivative.level else derivative


def _pullback(function: Function, parameter: Node) -> Node:
    written = function.written_gradients.get(parameter)
    if written is None:
        return derived_pullback(function, parameter)
    if function.mixes_elements:
        return summed_for(parameter, mask_products(written, function.dout))
    return summed_for(parameter, substitute(written, {function.dout: ONE}))


def _with_written_hessian(function: Function, parameter: Node, slope: Node) -> Node:
    """Makes the slope a call of its own, whose derivative is the function's `hess`."""
    hessian = function.written_hessians.get(parameter)
    if hessian is None or function.has_rows:
        return slope
    derivative = Function(function.parameters, slope, names=function.names)
    derivative.pullbacks[parameter] = hessian
    return derivative(*function.parameters)
