"""Calls between ops. They stay in a graph until it is differentiated, and are then inlined."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from opmill_codegen.algebra.complements import without_cancellation
from opmill_codegen.algebra.graph import Level, Node, rewrite, symbol, walk
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.primitives import PARAMETERS
from opmill_codegen.algebra.simplify import build, fold, unsigned
from opmill_codegen.algebra.syntax import FormulaError

MAX_NODES = 20_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Call(Node):
    function: Function


@dataclass(eq=False, repr=False)
class Function:
    """An op as the algebra sees it. Its graphs may hold calls, in `written_*` even to itself."""

    parameters: tuple[Node, ...]
    body: Node
    has_rows: bool = False
    written_gradients: dict[Node, Node] = field(default_factory=dict)
    written_hessians: dict[Node, Node] = field(default_factory=dict)
    held: set[Node] = field(default_factory=set)
    """The parameters that pass on no gradient, whatever the body does with them."""
    names: dict[Node, str] = field(default_factory=dict)
    pullbacks: dict[Node, Node] = field(default_factory=dict)
    """The differentiator's cache."""
    _calls: dict[tuple[Node, ...], Call] = field(default_factory=dict)
    _inlined: tuple[Node, Mapping[Node, str]] | None = None

    @property
    def result_level(self) -> Level:
        per_row = self.has_rows and self.body.level < Level.ELEMENT
        return Level.ROW if per_row else Level.ELEMENT

    @property
    def mixes_elements(self) -> bool:
        """Whether one element of an input can reach several elements of the result."""
        return self.has_rows and self.result_level is Level.ELEMENT

    @property
    def has_written_derivatives(self) -> bool:
        return bool(self.written_gradients or self.written_hessians)

    @property
    def dout(self) -> Node:
        return symbol("dout", self.result_level)

    def __call__(self, *args: Node) -> Node:
        if args not in self._calls:
            level = self.result_level if self.has_rows else max(arg.level for arg in args)
            self._calls[args] = Call("call", args, level, 0, function=self)
        return self._calls[args]

    def bind(self, args: Sequence[Node]) -> dict[Node, Node]:
        return dict(zip(self.parameters, args, strict=True))

    def inlined(self) -> tuple[Node, Mapping[Node, str]]:
        """The body in primitives, and the names of its values."""
        if self._inlined is None:
            inliner = Inliner(self.names)
            self._inlined = inliner.inline(self.body), inliner.names
        return self._inlined


def is_call_of(node: Node, arity: int, form: str) -> bool:
    """Whether it calls a function with that formula in `PARAMETERS`, and no `null` gradient."""
    if not isinstance(node, Call) or len(node.args) != arity or node.function.held:
        return False
    parameters = dict(zip(PARAMETERS, node.function.parameters, strict=False))
    return node.function.inlined()[0] is formula(form, **parameters)


def check_size(count: int) -> None:
    if count > MAX_NODES:
        raise FormulaError(
            f"with its calls and derivatives written out, this passes the limit of "
            f"{MAX_NODES:,} operations"
        )


def rebuild(node: Node, args: Sequence[Node]) -> Node:
    if tuple(args) == node.args:
        return node
    return node.function(*args) if isinstance(node, Call) else fold(node.kind, *args)


def transform(root: Node, step: Callable[[Node, list[Node]], Node]) -> Node:
    """Rebuilds a graph from its leaves up. `step` gets each node and its new arguments."""
    return images_under(root, step)[root]


def images_under(root: Node, step: Callable[[Node, list[Node]], Node]) -> dict[Node, Node]:
    """What `transform` makes of every node."""
    images: dict[Node, Node] = {}
    order = walk([root])
    check_size(len(order))
    for node in order:
        images[node] = step(node, [images[arg] for arg in node.args])
    return images


def carry_names(images: Mapping[Node, Node], names: dict[Node, str]) -> None:
    """`names` gains the values that replace named ones."""
    for node, image in images.items():
        if node in names:
            names.setdefault(image, names[node])


def transform_with_names(
    root: Node, step: Callable[[Node, list[Node]], Node], names: dict[Node, str]
) -> Node:
    images = images_under(root, step)
    carry_names(images, names)
    return images[root]


def substitute(root: Node, replacements: Mapping[Node, Node]) -> Node:
    return transform(root, lambda node, args: replacements.get(node) or rebuild(node, args))


def dependents(root: Node, source: Node) -> set[Node]:
    """The nodes under `root` that read `source`, itself included."""
    found = {source}
    for node in walk([root]):
        if not found.isdisjoint(node.args):
            found.add(node)
    return found


def open_calls(root: Node, chosen: Callable[[Call], bool]) -> Node:
    """Replaces the chosen calls by their bodies, and the chosen calls in those in turn."""

    def step(node: Node, args: list[Node]) -> Node:
        image = rebuild(node, args)
        if isinstance(image, Call) and chosen(image):
            return substitute(image.function.body, image.function.bind(args))
        return image

    while (opened := transform(root, step)) is not root:
        root = opened
    return root


def _final_form(kind: str, *args: Node) -> Node:
    if kind == "abs":
        return build(kind, unsigned(*args))
    return without_cancellation(build(kind, *args))


class Inliner:
    """Turns graphs with calls into graphs of primitives, carrying the names of values along."""

    def __init__(self, names: Mapping[Node, str]) -> None:
        self.names: dict[Node, str] = {}
        self._own_names = names
        self._images: dict[Node, Node] = {}
        self._size = 0

    def inline(self, root: Node) -> Node:
        for node in walk([root], self._images.__contains__):
            if node not in self._images:
                image = self._images[node] = self._image(node)
                if node in self._own_names:
                    self.names[image] = self._own_names[node]
        return self._images[root]

    def _image(self, node: Node) -> Node:
        args = [self._images[arg] for arg in node.args]
        if not isinstance(node, Call):
            self._spend(1)
            return _final_form(node.kind, *args) if args else node
        body, names = node.function.inlined()
        images = rewrite([body], node.function.bind(args), _final_form)
        self._spend(len(images))
        for named, name in names.items():
            if named in images:
                self.names.setdefault(images[named], name)
        return images[body]

    def _spend(self, count: int) -> None:
        self._size += count
        check_size(self._size)
