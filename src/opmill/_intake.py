"""Turning what the caller passed into plain arrays, numbers and options."""

from __future__ import annotations

import numbers
import operator
import sys
from typing import Any

import numpy as np

from opmill._signature import Arguments, Array, Input, Operand, Signature

NON_BATCH = sys.intern("non_batch")
_INT64 = range(-(2**63), 2**63)


def plain_arguments(signature: Signature, arguments: Arguments) -> Arguments:
    name = signature.name
    inputs = zip(signature.inputs, arguments.inputs, strict=True)
    attrs = zip(signature.attrs, arguments.attrs, strict=True)
    if not isinstance(arguments.keepdims, numbers.Integral | np.bool_):
        raise TypeError(f"{name}: keepdims is {arguments.keepdims!r}; it must be True or False")
    reduction = arguments.reduction
    return Arguments(
        tuple(plain_input(name, spec, value) for spec, value in inputs),
        tuple(_plain_attr(name, attr, value) for attr, value in attrs),
        _plain_axis(name, arguments.axis),
        bool(arguments.keepdims),
        str(reduction) if signature.loss else None,
        arguments.out,
    )


def plain_input(op: str, spec: Input, value: Any) -> Operand:
    if value is None or type(value) is np.ndarray or type(value) is float:
        return value
    if isinstance(value, bool):
        return np.array(value) if spec.dtype == "bool" else int(value)
    if isinstance(value, int):
        return int(value) if int(value) in _INT64 else _as_float(op, spec.name, value)
    array = plain_array(op, spec.name, value)
    if not isinstance(value, list | tuple | range):
        return array
    if spec.dtype == "float" and array.dtype.kind in "biu":
        return array.astype(np.float64)
    if array.size == 0 and spec.dtype in ("integer", "bool"):
        return array.astype(np.int64 if spec.dtype == "integer" else np.bool_)
    return array


def _as_float(op: str, name: str, value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        raise OverflowError(f"{op}: {name} is too large for a float") from None


def plain_array(op: str, name: str, value: Any) -> Array:
    if _is_masked(value):
        raise TypeError(
            f"{op}: {name} is a masked array, and its mask would be ignored; "
            f"pass {name}.filled(value), or give a loss weights of 0"
        )
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{op}: {name} cannot be read as an array: {error}") from None
    except RuntimeError as error:
        if "requires grad" in str(error):
            error.add_note(
                f"{op}: to keep the gradient of {name}, give opmill.torch.wrap({op}) one tensor; "
                "torch.stack joins a list"
            )
        raise


def is_lazy(value: object) -> bool:
    """Whether this is a Dask array, which nobody has without importing Dask."""
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))


def _is_masked(value: object) -> bool:
    # Naming np.ma would import it, and nobody who has not imported it can have such an array.
    return "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray)


def _plain_attr(op: str, name: str, value: Any) -> float:
    number = value[()] if isinstance(value, np.ndarray) and value.ndim == 0 else value
    if not isinstance(number, numbers.Real | np.bool_):
        raise TypeError(f"{op}: {name} is a {type(value).__name__}; it must be one real number")
    return _as_float(op, name, number)


def _plain_axis(op: str, axis: Any) -> tuple[int, ...] | str | None:
    if axis is None:
        return None
    if isinstance(axis, str) and axis == NON_BATCH:
        return NON_BATCH
    axes = axis if isinstance(axis, tuple | list) else (axis,)
    if any(isinstance(each, bool) or not isinstance(each, numbers.Integral) for each in axes):
        raise TypeError(f"{op}: axis is {axis!r}; it must be an integer, a tuple of them, or None")
    return tuple(map(operator.index, axes))
