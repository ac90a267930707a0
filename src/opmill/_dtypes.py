"""Which dtypes an op accepts, and the dtype of its result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from opmill._signature import Input, Operand, Signature

_KINDS = {"float": "f", "numeric": "fiub", "integer": "iu", "bool": "b"}
_OBJECT_HINT = " (a table of mixed types needs .to_numpy(float), and a sparse matrix .toarray())"
_WANTED = {
    "float": "float16, float32 or float64",
    "numeric": "booleans, integers, or floats of up to 64 bits",
    "integer": "integers",
    "bool": "booleans",
}


def result_dtype(signature: Signature, inputs: Sequence[Operand]) -> np.dtype[Any]:
    """Check each input's dtype. Python numbers and a loss's weights never sway the result's."""
    given = list(zip(signature.inputs, inputs, strict=True))
    if signature.loss:
        weights = given.pop()
        if weights[1] is not None:
            check_dtype(signature.name, *weights)
    for spec, value in given:
        check_dtype(signature.name, spec, value)
    arrays = [(spec, value.dtype) for spec, value in given if isinstance(value, np.ndarray)]
    floats = [dtype for spec, dtype in arrays if spec.dtype == "float"]
    promoted = np.result_type(np.bool_, *(floats or [dtype for _, dtype in arrays]))
    return promoted if promoted.kind == "f" else np.dtype(np.float64)


def check_dtype(op: str, spec: Input, value: Operand) -> None:
    if isinstance(value, np.ndarray):
        if value.dtype.kind in _KINDS[spec.dtype] and value.dtype.itemsize <= 8:
            return
        given = f"has dtype {value.dtype}"
    elif value is None or spec.dtype == "bool" or (spec.dtype, type(value)) == ("integer", float):
        given = f"is {value!r}"
    else:
        return
    is_object = isinstance(value, np.ndarray) and value.dtype == object
    hint = _OBJECT_HINT if is_object else ""
    raise TypeError(f"{op}: {spec.name} {given}; it must be {_WANTED[spec.dtype]}{hint}")


def gradient_dtype(op: str, spec: Input, value: Operand, result: np.dtype[Any]) -> np.dtype[Any]:
    if not spec.differentiable:
        raise TypeError(f"{op}: {spec.name} has no gradient")
    if value is None:
        raise ValueError(f"{op}: the gradient of {spec.name} was asked for, but none were given")
    if not isinstance(value, np.ndarray):
        return result
    if value.dtype.kind != "f":
        raise TypeError(
            f"{op}: {spec.name} has dtype {value.dtype}, but only floats have gradients; "
            f"pass {spec.name}.astype(float)"
        )
    return value.dtype if value.dtype.isnative else value.dtype.newbyteorder()
