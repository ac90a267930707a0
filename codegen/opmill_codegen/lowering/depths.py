"""Which sweep folds each reduction: the first that can, unless waiting spares that one an input."""

from __future__ import annotations

from collections.abc import Iterable

from opmill_codegen.algebra.graph import REDUCTIONS, Level, Node, element_nodes, walk
from opmill_codegen.lowering.kernel import Kernel

Depths = dict[Node, int]


def depths_of(kernel: Kernel) -> Depths:
    """How many sweeps finish before each node is known, arguments first.

    A sweep that is left with the reductions of the op's value can often be skipped altogether.
    """
    depths = {node: node.depth for node in walk([*kernel.roots(), *kernel.checks])}
    for sweep in range(1, max(depths.values())):
        late = _better_folded_later(kernel, depths, sweep)
        for node in depths if late else ():
            if node in late:
                depths[node] += 1
            elif node.args and node.kind not in REDUCTIONS:
                depths[node] = max(depths[arg] for arg in node.args)
    return depths


def _better_folded_later(kernel: Kernel, depths: Depths, sweep: int) -> set[Node]:
    """The reductions that the next sweep does not wait for, and whose inputs it reads anyway."""
    own, following = (
        [node for node, depth in depths.items() if node.kind in REDUCTIONS and depth == number]
        for number in (sweep, sweep + 1)
    )
    tests = [*kernel.checks, *(node for node in depths if node.kind == "rare")]
    per_element = [node for node in tests if node.level is Level.ELEMENT]
    per_element += [output.node for output in kernel.outputs if output.level is Level.ELEMENT]
    due = [*following, *(node for node in per_element if depths[node] == sweep)]
    awaited = set(walk(due)).intersection(own)
    read_now, read_next = _inputs(awaited), _inputs(following)
    return {
        node for node in own if (inputs := _inputs([node])) <= read_next and not inputs <= read_now
    }


def _inputs(reductions: Iterable[Node]) -> set[Node]:
    terms = element_nodes(node.args[0] for node in reductions)
    return {node for node in terms if node.kind == "symbol"}
