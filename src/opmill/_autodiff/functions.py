"""Derivatives of any function built from ops."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from opmill._autodiff.snapshots import Snapshots
from opmill._autodiff.tape import Steps, Tape, backward
from opmill._autodiff.traced import EscapeError, TracedArray
from opmill._autodiff.trees import float_array, leaves_of, map_tree, with_leaves
from opmill._autodiff.wrt import Choice, Given
from opmill._intake import plain_array
from opmill._signature import Array
from opmill._single import not_a_scalar, unwrapped
from opmill._upstream import plain_upstream


class Trace:
    """One run of a function, with the chosen arguments traced."""

    def __init__(
        self, choice: Choice, args: tuple[Any, ...], kwargs: dict[str, Any], guard: bool = True
    ) -> None:
        """Without `guard`, the function promises to change no array."""
        self.name = choice.name
        self.steps: Steps = {}
        self.leaves: list[Array] = []
        self.positions: list[int | None] = []
        self.given = Given(choice, args, kwargs)
        self.tape = Tape(self.steps, Snapshots() if guard else None)
        self.result = self.tape.record(self._run)

    def _run(self) -> Any:
        traced = [map_tree(self._trace, tree, path) for path, tree in self.given.chosen.items()]
        return map_tree(self._read, self._call(traced), "the result")

    def _call(self, traced: list[Any]) -> Any:
        try:
            return self.given.call(traced)
        except ValueError as error:
            # In `array[0] = traced`, NumPy buries the refusal under an error about sequences.
            if isinstance(error.__cause__, EscapeError):
                raise error.__cause__.with_traceback(error.__traceback__) from None
            raise

    def _trace(self, leaf: Any, path: str) -> TracedArray:
        if type(leaf) is TracedArray:
            leaf.position_on(self.tape)
        array = float_array(self.name, path, leaf)
        self.leaves.append(array)
        value = leaf if type(leaf) is float else array
        return TracedArray(self.tape, next(self.tape.positions), value)

    def _read(self, output: Any, path: str) -> Any:
        position = None
        if type(output) is TracedArray:
            position, output = output.position_on(self.tape), output._value
        array = output if type(output) is np.ndarray else plain_array(self.name, path, output)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{self.name}: {path} has dtype {array.dtype}; it must be real numbers")
        self.positions.append(position)
        return array.copy() if array.ndim else array[()]

    def gradients(self, steps: Steps, upstreams: Iterable[Array]) -> Any:
        """`upstreams` are new arrays, of the outputs' shapes and dtypes."""
        found = backward(steps, zip(self.positions, upstreams, strict=True))
        # The leaves took the tape's first positions, in order.
        gradients = map(_finished, map(found.get, itertools.count()), self.leaves)
        trees = self.given.chosen.values()
        return self.given.pack([with_leaves(tree, gradients) for tree in trees])


def _finished(gradient: Array | None, leaf: Array) -> Any:
    if gradient is None:
        gradient = np.zeros(leaf.shape, leaf.dtype.type)
    elif gradient.base is not None or gradient.dtype is not leaf.dtype:
        gradient = gradient.astype(leaf.dtype.type)
    return unwrapped(gradient)


def value_and_grad(
    choice: Choice, args: tuple[Any, ...], kwargs: dict[str, Any], guard: bool = True
) -> tuple[Any, Any]:
    trace = Trace(choice, args, kwargs, guard)
    result = trace.result
    if isinstance(result, np.generic):
        return result, trace.gradients(trace.steps, [np.array(1, result.dtype)])
    if result is None:
        raise TypeError(f"{choice.name}: the result is None, but a gradient needs a scalar")
    if isinstance(result, np.ndarray):
        raise not_a_scalar(choice.name, f"has shape {result.shape}")
    raise not_a_scalar(choice.name, f"is a {type(result).__name__}")


def vjp(
    choice: Choice, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, Callable[[Any], Any]]:
    trace = Trace(choice, args, kwargs)
    forms = {path: (leaf.shape, leaf.dtype) for leaf, path in leaves_of(trace.result, "upstream")}
    paths = list(forms)

    def pullback(upstream: Any) -> Any:
        given = {"upstream": upstream}
        if paths != ["upstream"]:
            given = {path: leaf for leaf, path in leaves_of(upstream, "upstream")}
        if given.keys() != set(paths):
            raise ValueError(f"{choice.name}: the result is nested, and the pullback needs {paths}")
        seeds = [
            np.full(shape, plain_upstream(choice.name, shape, given[path]), dtype)
            for path, (shape, dtype) in forms.items()
        ]
        return trace.gradients(dict(trace.steps), seeds)

    return trace.result, pullback
