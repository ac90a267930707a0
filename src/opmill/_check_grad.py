"""Checking a gradient against central differences."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from opmill._autodiff.trees import float_array, leaves_of, map_tree, with_leaves
from opmill._autodiff.wrt import Choice, Given
from opmill._differences import worst_mismatch
from opmill._op import op_behind
from opmill._signature import Array
from opmill._single import Selection, Wrt
from opmill._transforms import vjp


def check_grad(function: Callable[..., Any], /, *args: Any, wrt: Wrt = None, **kwargs: Any) -> None:
    """Raise AssertionError, with the worst element, if the gradient disagrees with differences.

    The result may have any shape, as it is weighted with a random upstream gradient. Arguments
    are widened to float64 first. Kinks are skipped, and of a large array a sample is compared.
    """
    args, kwargs = map_tree(_widened, (args, kwargs))
    op = op_behind(function)
    picks = Selection(op, wrt).indices if op else wrt if isinstance(wrt, tuple) else (wrt,)
    choice = Choice(function, picks)
    result, pullback = vjp(function, *args, wrt=choice.wrt, **kwargs)
    random = np.random.default_rng(0)
    upstream = map_tree(partial(_draw_upstream, random, choice.name), result)
    given = Given(choice, args, kwargs)
    trees = [np.asarray(tree, float) if op else tree for tree in given.chosen.values()]
    found = [each for pair in zip(trees, given.chosen, strict=True) for each in leaves_of(*pair)]
    points = [float_array(choice.name, path, leaf) for leaf, path in found]

    def moved(number: int, point: Array) -> Array:
        # Copies, as the function may change its arguments in place.
        leaves = [(point if at == number else each).copy() for at, each in enumerate(points)]
        return _joined(given.call(with_leaves(trees, leaves)))

    gradients = dict(zip(given.paths, pullback(upstream), strict=True))
    weights, reports = _joined(upstream), []
    for at, (slope, _) in enumerate(leaves_of(list(gradients.values()))):
        if worst := worst_mismatch(partial(moved, at), points[at], weights, slope, searches=True):
            verdict = "could not be checked" if np.isnan(worst.numerical) else "is wrong"
            reports.append(f"{choice.name}: the gradient of {found[at][1]} {verdict}: {worst}")
    if reports:
        raise AssertionError("\n".join(reports))


def _widened(leaf: Any, _: str) -> Any:
    is_float = isinstance(leaf, np.ndarray | np.generic) and leaf.dtype.kind == "f"
    return leaf.astype(np.float64) if is_float else leaf


def _draw_upstream(random: np.random.Generator, name: str, output: Any, _: str) -> Array:
    """Never near 0, which would hide an error, nor near 1, which would hide a forgotten `dout`."""
    if output.dtype.kind == "f" and output.itemsize < 8:
        raise TypeError(
            f"check_grad: {name} returns {output.dtype} for float64 arguments, which is too "
            "coarse for differences; pass its other arrays as arguments too, and cast none"
        )
    sizes = random.uniform(1.25, 2.5, output.shape)
    return np.asarray(sizes * random.choice([-1, 1], output.shape))


def _joined(tree: Any) -> Array:
    return np.concatenate([np.empty(0), *(np.ravel(leaf) for leaf, _ in leaves_of(tree))])
