"""What each NumPy function means for a symbolic value."""

from __future__ import annotations

import copy
import inspect
import itertools
import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from opmill import ops
from opmill._autodiff import movement
from opmill._autodiff.indexing import TakeAlongAxis, index
from opmill._autodiff.inspection import Inspect, Pointwise
from opmill._autodiff.matmul import matmul
from opmill._autodiff.primitive import Cast, Symbolic
from opmill._signature import Shape

Rule = Callable[..., Any]

_SAME_NAME = (
    "add subtract multiply divide power maximum minimum logaddexp negative sign square sqrt "
    "reciprocal exp expm1 log log1p sin cos tanh vecdot erf erfc log_ndtr xlogy"
)
_OP_OF_UFUNC = {name: name for name in _SAME_NAME.split()} | {
    "absolute": "abs",
    "fabs": "abs",
    "positive": "identity",
    "expit": "sigmoid",
    "log_expit": "log_sigmoid",
    "gammaln": "lgamma",
    "psi": "digamma",
}
_PREDICATES = (
    "less less_equal greater greater_equal equal not_equal isnan isinf isfinite signbit "
    "logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert"
)
_UFUNCS: dict[str, Rule] = {
    "matmul": matmul,
    **{name: getattr(ops, op) for name, op in _OP_OF_UFUNC.items()},
    **{name: Pointwise(name, getattr(np, name)) for name in _PREDICATES.split()},
}
_FUNCTIONS: dict[Rule, Rule] = {}


def ufunc_rule(ufunc: np.ufunc) -> Rule | None:
    # Going by name spares importing SciPy, but anyone's ufunc could bear the name.
    name, homes = ufunc.__name__, (np, sys.modules.get("scipy.special"))
    return _UFUNCS.get(name) if any(getattr(home, name, None) is ufunc for home in homes) else None


def call_function(function: Rule, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    name = f"{function.__module__}.{function.__name__}"
    if function not in _FUNCTIONS:
        raise no_rule(name)
    rule = _FUNCTIONS[function]
    if kwargs.get("out") is not None:
        raise no_out(name)
    options = {key: value for key, value in kwargs.items() if key != "out"}
    try:
        return rule(*args, **options)
    except TypeError:
        _check_parameters(name, rule, args, options)
        raise


def _check_parameters(name: str, rule: Rule, args: Sequence[Any], options: dict[str, Any]) -> None:
    try:
        inspect.signature(rule).bind(*args, **options)
    except TypeError as error:
        raise no_rule(f"{name} with these arguments ({error})") from None


def no_rule(name: str) -> TypeError:
    return TypeError(
        f"{name} has no gradient rule; write it with opmill.ops, or with a spec of your own, "
        "or pass it opmill.stop_gradient(x) to drop the gradient on purpose"
    )


def no_out(name: str) -> TypeError:
    return TypeError(
        f"{name}: out= cannot be used while differentiating, as an array holds no gradient; "
        "use the result instead, as in `a = a + x` for `a += x`"
    )


def _stands_for(*functions: Rule) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _FUNCTIONS.update(dict.fromkeys(functions, rule))
        return rule

    return register


def _array(value: Any) -> Any:
    return value if isinstance(value, Symbolic) else np.asanyarray(value)


def _shape(shape: Any) -> Shape:
    sizes = tuple(shape) if np.iterable(shape) else (shape,)
    if any(size is None for size in sizes):
        raise ValueError(f"the shape {sizes} holds an unknown size; in a reshape, write -1 for it")
    return tuple(map(operator.index, sizes))


def _reduction(op: Rule) -> Rule:
    def rule(a: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Any:
        return op(a if dtype is None else np.astype(a, dtype), axis=axis, **options)

    return rule


def _extreme(op: Rule) -> Rule:
    return lambda a, axis=None, *, keepdims=False: op(a, axis=axis, keepdims=keepdims)


def _of_one_array(kind: Callable[[str, Rule], Rule], function: Rule) -> Rule:
    def rule(a: Any, /, *args: Any, **kwargs: Any) -> Any:
        if any(isinstance(each, Symbolic) for each in (*args, *kwargs.values())):
            raise no_rule(f"numpy.{function.__name__}, beyond its first argument,")
        options = copy.deepcopy((args, kwargs))
        return kind(function.__name__, partial(_with_options, function, *options))(a)

    return rule


def _with_options(function: Rule, args: Sequence[Any], kwargs: dict[str, Any], a: Any) -> Any:
    return function(a, *args, **kwargs)


_FUNCTIONS |= {
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: lambda a, axis=None: a.size if axis is None else a.shape[axis],
    np.copy: lambda a: a.copy(),
    np.ravel: lambda a: movement.Reshape((-1,))(a),
    np.reshape: lambda a, shape: movement.Reshape(_shape(shape))(a),
    np.broadcast_to: lambda array, shape: movement.BroadcastTo(_shape(shape))(array),
    np.matrix_transpose: lambda x: np.swapaxes(x, -1, -2),
    np.outer: lambda a, b: np.ravel(a)[:, None] * np.ravel(b),
    np.max: _extreme(ops.max),
    np.amax: _extreme(ops.max),
    np.min: _extreme(ops.min),
    np.amin: _extreme(ops.min),
}
for _name in ("sum", "mean", "prod", "var", "std"):
    _FUNCTIONS[getattr(np, _name)] = _reduction(getattr(ops, _name))
for _name in ("tile", "repeat", "roll", "flip", "diag", "diagonal", "triu", "tril"):
    _FUNCTIONS[getattr(np, _name)] = _of_one_array(movement.Rearrange, getattr(np, _name))
for _name in ("argmax", "argmin", "argsort", "any", "all", "zeros_like", "ones_like", "full_like"):
    _FUNCTIONS[getattr(np, _name)] = _of_one_array(Inspect, getattr(np, _name))


@_stands_for(np.astype)
def _astype(x: Any, dtype: Any, *, copy: bool = True) -> Any:
    return x if not copy and x.dtype == dtype else Cast(np.dtype(dtype))(x)


@_stands_for(np.where)
def _where(condition: Any, x: Any, y: Any) -> Any:
    condition = _array(condition)
    return ops.where(condition if condition.dtype == bool else condition != 0, x, y)


@_stands_for(np.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low = next(bound for bound in (a_min, min, -np.inf) if bound is not None)
    high = next(bound for bound in (a_max, max, np.inf) if bound is not None)
    return ops.clip(a, low, high)


@_stands_for(np.linalg.norm)
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    rank = x.ndim if axis is None else np.size(axis)
    if ord is None or (rank, ord) in ((1, 2), (2, "fro")):
        return ops.norm2(x, axis=axis, keepdims=keepdims)
    if rank != 1 or isinstance(ord, str) or ord < 1:
        raise no_rule(f"numpy.linalg.norm with ord={ord!r} over {rank} axes")
    norm = {1: ops.norm1, np.inf: ops.norm_max}.get(ord, partial(ops.norm_p, p=ord))
    return norm(x, axis=axis, keepdims=keepdims)


@_stands_for(np.dot)
def _dot(a: Any, b: Any) -> Any:
    a, b = _array(a), _array(b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    if a.ndim == 1 or b.ndim <= 2:
        return a @ b
    # Unlike matmul, dot pairs every row of `a` with every matrix of `b`.
    return np.squeeze(np.expand_dims(a, tuple(range(-b.ndim, -1))) @ b, -2)


@_stands_for(np.transpose)
def _transpose(a: Any, axes: Any = None) -> Any:
    order = range(a.ndim)[::-1] if axes is None else axes
    return movement.Transpose(normalize_axis_tuple(order, a.ndim))(a)


@_stands_for(np.swapaxes)
def _swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    first, second = normalize_axis_tuple((axis1, axis2), a.ndim, allow_duplicate=True)
    return _transpose(a, [{first: second, second: first}.get(n, n) for n in range(a.ndim)])


@_stands_for(np.moveaxis)
def _moveaxis(a: Any, source: Any, destination: Any) -> Any:
    # An empty array whose sizes are its axes' numbers shows where they go.
    return _transpose(a, np.moveaxis(np.empty(range(a.ndim)), source, destination).shape)


@_stands_for(np.expand_dims)
def _expand_dims(a: Any, axis: Any) -> Any:
    return movement.ExpandDims(_shape(axis))(a)


@_stands_for(np.squeeze)
def _squeeze(a: Any, axis: Any = None) -> Any:
    if axis is None and None in a.shape:
        raise ValueError(f"squeeze: shape {a.shape} has an unknown size, so say which axis")
    axes = [number for number, size in enumerate(a.shape) if size == 1] if axis is None else axis
    return movement.Squeeze(normalize_axis_tuple(axes, a.ndim))(a)


@_stands_for(np.take)
def _take(a: Any, indices: Any, axis: int | None = None) -> Any:
    a, axis = (np.ravel(a), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))
    if _array(indices).dtype == bool:
        indices = _array(indices).astype(np.intp)
    return index(a, (*[slice(None)] * axis, indices))


@_stands_for(np.take_along_axis)
def _take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    arr, axis = (np.ravel(arr), 0) if axis is None else (arr, axis)
    return TakeAlongAxis(normalize_axis_index(axis, arr.ndim))(arr, indices)


@_stands_for(np.pad)
def _pad(array: Any, pad_width: Any, mode: str = "constant") -> Any:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise no_rule(f"numpy.pad with mode={mode!r}")
    return _of_one_array(movement.Rearrange, np.pad)(array, pad_width, mode)


@_stands_for(np.concatenate)
def _concatenate(arrays: Iterable[Any], axis: int | None = 0) -> Any:
    parts = map(np.ravel, arrays) if axis is None else arrays
    return movement.Concatenate(operator.index(axis or 0))(*parts)


@_stands_for(np.stack)
def _stack(arrays: Iterable[Any], axis: int = 0) -> Any:
    return _concatenate([np.expand_dims(each, axis) for each in arrays], axis)


@_stands_for(np.vstack)
def _vstack(tup: Iterable[Any]) -> Any:
    return _concatenate([_with_rank(each, 2) for each in tup])


@_stands_for(np.hstack)
def _hstack(tup: Iterable[Any]) -> Any:
    parts = [_with_rank(each, 1) for each in tup]
    return _concatenate(parts, 0 if parts[0].ndim == 1 else 1)


def _with_rank(a: Any, least: int) -> Any:
    return np.expand_dims(a, tuple(range(least - np.ndim(a))))


@_stands_for(np.split)
def _split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    axis, cuts = normalize_axis_index(axis, ary.ndim), indices_or_sections
    if np.ndim(cuts) == 0:
        size = ary.shape[axis]
        if size is None or cuts < 1 or size % cuts:
            raise ValueError(f"split: an axis of size {size} has no {cuts} equal parts")
        cuts = [size // cuts * part for part in range(1, cuts)]
    bounds = itertools.pairwise([None, *cuts, None])
    return [index(ary, (*[slice(None)] * axis, slice(*pair))) for pair in bounds]
