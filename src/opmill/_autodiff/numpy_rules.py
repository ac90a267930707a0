"""What each NumPy function means for a symbolic value."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from opmill import ops
from opmill._autodiff import movement_rules  # noqa: F401  (fills its part of the table)
from opmill._autodiff.inspection import Inspect, Pointwise
from opmill._autodiff.matmul import matmul
from opmill._autodiff.primitive import Cast
from opmill._autodiff.rules import (
    FUNCTIONS,
    Rule,
    as_array,
    no_out,
    no_rule,
    of_one_array,
    stands_for,
)
from opmill._autodiff.sizes import agree

_SAME_NAME = (
    "add subtract multiply divide power maximum minimum logaddexp negative sign square sqrt "
    "reciprocal exp expm1 log log1p sin cos tanh erf erfc log_ndtr xlogy"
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


def _vecdot(x: Any, y: Any, axis: int = -1, keepdims: bool = False) -> Any:
    """NumPy counts `axis` in each operand, and does not broadcast along it as the op would."""
    x, y = as_array(x), as_array(y)
    axes = [normalize_axis_index(axis, each.ndim, "vecdot") - each.ndim for each in (x, y)]
    if not agree([x.shape[axis], y.shape[axis]]):
        raise ValueError(f"vecdot: shapes {x.shape} and {y.shape} differ along axis {axis}")
    if axes[0] == axes[1]:
        return ops.vecdot(x, y, axis=axes[0], keepdims=keepdims)
    dots = ops.vecdot(np.moveaxis(x, axis, -1), np.moveaxis(y, axis, -1))
    return np.expand_dims(dots, axis) if keepdims else dots


_UFUNCS: dict[str, Rule] = {
    "matmul": matmul,
    "vecdot": _vecdot,
    **{name: getattr(ops, op) for name, op in _OP_OF_UFUNC.items()},
    **{name: Pointwise(name, getattr(np, name)) for name in _PREDICATES.split()},
}


def ufunc_rule(ufunc: np.ufunc) -> Rule | None:
    # Going by name spares importing SciPy, but anyone's ufunc could bear the name.
    name, homes = ufunc.__name__, (np, sys.modules.get("scipy.special"))
    return _UFUNCS.get(name) if any(getattr(home, name, None) is ufunc for home in homes) else None


def call_function(function: Rule, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    name = f"{function.__module__}.{function.__name__}"
    if function not in FUNCTIONS:
        raise no_rule(name)
    rule = FUNCTIONS[function]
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


def _reduction(op: Rule) -> Rule:
    def rule(a: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Any:
        return op(a if dtype is None else np.astype(a, dtype), axis=axis, **options)

    return rule


def _extreme(op: Rule) -> Rule:
    return lambda a, axis=None, *, keepdims=False: op(a, axis=axis, keepdims=keepdims)


FUNCTIONS |= {
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: lambda a, axis=None: a.size if axis is None else a.shape[axis],
    np.result_type: lambda *parts: np.result_type(*(getattr(x, "dtype", x) for x in parts)),
    np.allclose: lambda a, b, **options: np.isclose(a, b, **options).all(),
    np.copy: lambda a: a.copy(),
    np.outer: lambda a, b: np.ravel(a)[:, None] * np.ravel(b),
    np.max: _extreme(ops.max),
    np.amax: _extreme(ops.max),
    np.min: _extreme(ops.min),
    np.amin: _extreme(ops.min),
}
for _name in ("sum", "mean", "prod", "var", "std"):
    FUNCTIONS[getattr(np, _name)] = _reduction(getattr(ops, _name))
for _name in ("argmax", "argmin", "argsort", "any", "all", "zeros_like", "ones_like", "full_like"):
    FUNCTIONS[getattr(np, _name)] = of_one_array(Inspect, getattr(np, _name))


@stands_for(np.astype)
def _astype(x: Any, dtype: Any, *, copy: bool = True) -> Any:
    return x if not copy and x.dtype == dtype else Cast(np.dtype(dtype))(x)


@stands_for(np.where)
def _where(condition: Any, x: Any, y: Any) -> Any:
    condition = as_array(condition)
    return ops.where(condition if condition.dtype == bool else condition != 0, x, y)


@stands_for(np.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low = next(bound for bound in (a_min, min, -np.inf) if bound is not None)
    high = next(bound for bound in (a_max, max, np.inf) if bound is not None)
    return ops.clip(a, low, high)


@stands_for(np.linalg.norm)
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    rank = x.ndim if axis is None else np.size(axis)
    if ord is None or (rank, ord) in ((1, 2), (2, "fro")):
        return ops.norm2(x, axis=axis, keepdims=keepdims)
    if rank != 1 or isinstance(ord, str) or ord < 1:
        raise no_rule(f"numpy.linalg.norm with ord={ord!r} over {rank} axes")
    norm = {1: ops.norm1, np.inf: ops.norm_max}.get(ord, partial(ops.norm_p, p=ord))
    return norm(x, axis=axis, keepdims=keepdims)


@stands_for(np.dot)
def _dot(a: Any, b: Any) -> Any:
    a, b = as_array(a), as_array(b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    if a.ndim == 1 or b.ndim <= 2:
        return a @ b
    # Unlike matmul, dot pairs every row of `a` with every matrix of `b`.
    return np.squeeze(np.expand_dims(a, tuple(range(-b.ndim, -1))) @ b, -2)


@stands_for(np.isclose)
def _isclose(a: Any, b: Any, **options: Any) -> Any:
    return Pointwise("isclose", partial(np.isclose, **options))(a, b)
