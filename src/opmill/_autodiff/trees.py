"""Nested dicts, lists and tuples of arrays."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from opmill._autodiff.primitive import Form, Symbolic
from opmill._intake import is_lazy, plain_array
from opmill._signature import Array

_SEQUENCES = (list, tuple)


def map_tree(function: Callable[[Any, str], Any], tree: Any, path: str = "") -> Any:
    """Apply `function` to each leaf and its path. None is no leaf, and stays."""
    if type(tree) is np.ndarray:
        return function(tree, path)
    if isinstance(tree, dict):
        mapped = {} if type(tree) is dict else copy.copy(tree)
        for key, branch in tree.items():
            mapped[key] = map_tree(function, branch, f"{path}[{key!r}]")
        return mapped
    if isinstance(tree, _SEQUENCES):
        items = [map_tree(function, branch, f"{path}[{at}]") for at, branch in enumerate(tree)]
        return getattr(tree, "_make", type(tree))(items)
    return None if tree is None else function(tree, path)


def leaves_of(tree: Any, path: str = "") -> list[tuple[Any, str]]:
    """The leaves in order, with their paths."""
    leaves: list[tuple[Any, str]] = []
    map_tree(lambda *found: leaves.append(found), tree, path)
    return leaves


def with_leaves(tree: Any, leaves: Iterable[Any]) -> Any:
    remaining = iter(leaves)
    return map_tree(lambda *_: next(remaining), tree)


def float_array(caller: str, path: str, leaf: Any) -> Array:
    if type(leaf) is not np.ndarray and is_lazy(leaf):
        raise TypeError(
            f"{caller}: {path} is a Dask array, and only a single op's derivatives can be lazy; "
            "compute it first"
        )
    array = leaf if type(leaf) is np.ndarray else plain_array(caller, path, leaf)
    if array.dtype.kind == "f" and array.itemsize <= 8:
        return array
    is_array = isinstance(leaf, np.ndarray | np.generic)
    given = f"has dtype {array.dtype}" if is_array else f"is of type {type(leaf).__name__}"
    advice = "convert it to float" if array.dtype.kind in "biu" else "keep it apart"
    raise TypeError(
        f"{caller}: {path} {given}, but only float16, float32 and float64 values have gradients, "
        f"alone or in dicts, lists and tuples; {advice}"
    )


def flatten(params: Any) -> tuple[Any, Callable[[Any], Any]]:
    """One float64 vector of all the arrays in `params`, and the function that undoes it.

    Dicts are read in their own order. Both directions copy, and both can be differentiated.
    """
    arrays: list[Any] = []

    def collect(leaf: Any, path: str) -> int:
        arrays.append(leaf if isinstance(leaf, Symbolic) else float_array("flatten", path, leaf))
        return len(arrays) - 1

    numbered = map_tree(collect, params, "params")
    forms = [Form(array.shape, array.dtype) for array in arrays]
    ends = list(itertools.accumulate((array.size for array in arrays), initial=0))
    vector = np.concatenate([np.empty(0), *(array.ravel() for array in arrays)])
    return vector, partial(_unflatten, numbered, forms, ends)


def _unflatten(numbered: Any, forms: list[Form], ends: list[int], vector: Any) -> Any:
    whole: Any = vector if isinstance(vector, Symbolic) else np.asarray(vector)
    if whole.shape != (ends[-1],):
        raise ValueError(
            f"unflatten: the vector has shape {whole.shape}; it must have shape {(ends[-1],)}"
        )

    def restore(number: int, _: str) -> Any:
        shape, dtype = forms[number]
        array = whole[ends[number] : ends[number + 1]].reshape(shape).astype(dtype)
        return array if shape else array[()]

    return map_tree(restore, numbered)
