"""Sharing one costly function between the two branches of a `where`.

A kernel works out both branches for every element. If each has a logarithm that only it needs,
one logarithm of the chosen argument does for both.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, product

from opmill_codegen.algebra.graph import REDUCTIONS, Level, Node, apply, rewrite, walk
from opmill_codegen.algebra.primitives import PRIMITIVES, cost_of
from opmill_codegen.algebra.simplify import fold
from opmill_codegen.lowering.ranges import narrow_variants

_CHOICE = PRIMITIVES["where"].cost
_COSTLY = PRIMITIVES["divide"].cost
# Each merger, and each pair that is tried, walks the whole kernel.
_MOST_NODES = 1000
_MOST_MERGERS = 8
_MOST_PAIRS = 16
_MOST_OUTCOMES = 6

_Outcomes = tuple[tuple[Node, bool], ...]
"""Conditions from the outermost in, and what each comes to."""


def images_with_shared_branches(roots: Sequence[Node]) -> dict[Node, Node]:
    """What the nodes become. No result changes."""
    images = {node: node for node in walk(roots)}
    for _ in range(_MOST_MERGERS if len(images) <= _MOST_NODES else 0):
        current = [images[root] for root in roots]
        if not (merger := next(_mergers(current), None)):
            break
        merged = rewrite(current, merger)
        images = {node: merged.get(image, image) for node, image in images.items()}
    return images


def _mergers(roots: list[Node]) -> Iterator[dict[Node, Node]]:
    """Two nodes, and the one that can stand for both. Inner choices come first, as what they share
    can be shared again.
    """
    sides: dict[tuple[Node, str], dict[bool, list[Node]]] = defaultdict(lambda: defaultdict(list))
    nesting: dict[Node, int] = {}
    for node, outcomes in _outcomes_that_need(roots).items():
        if cost_of(node) >= _COSTLY and node.level is Level.ELEMENT:
            for place, (condition, holds) in enumerate(outcomes):
                sides[condition, node.kind][holds].append(node)
                nesting[condition] = place
    for condition, kind in sorted(sides, key=lambda side: -nesting[side[0]]):
        nodes = sides[condition, kind]
        for pair in islice(product(nodes[True], nodes[False]), _MOST_PAIRS):
            choices = list(zip(pair[0].args, pair[1].args, strict=True))
            shared = apply(kind, *(fold("where", condition, *args) for args in choices))
            price = sum(_CHOICE for chosen, other in choices if chosen is not other)
            if 2 * price < cost_of(shared) and _can_stand_for(shared, pair):
                yield dict.fromkeys(pair, shared)


def _can_stand_for(shared: Node, pair: tuple[Node, Node]) -> bool:
    """It must need neither, wait for no later sweep, and keep any cheaper form that they have."""
    if not set(pair).isdisjoint(walk([shared])):
        return False
    variants = narrow_variants([shared, *pair])
    return len({(node.depth, variants.get(node)) for node in (shared, *pair)}) == 1


def _outcomes_that_need(roots: list[Node]) -> dict[Node, _Outcomes]:
    """For each node, arguments first, the innermost few that hold wherever its value matters."""
    order = walk(roots)
    needs: dict[Node, _Outcomes] = dict.fromkeys(roots, ())
    for node in reversed(order):
        for position, arg in enumerate(node.args):
            outcomes = () if node.kind in REDUCTIONS else needs[node]
            if node.kind == "where" and position:
                outcomes = (*outcomes, (node.args[0], position == 1))[-_MOST_OUTCOMES:]
            needs[arg] = tuple(each for each in needs.get(arg, outcomes) if each in outcomes)
    return {node: needs[node] for node in order}
