"""A spec file's ops as typed Python functions."""

from __future__ import annotations

import math
from typing import NamedTuple

from opmill._abi import ABI
from opmill._signature import Check, Input, Signature
from opmill_codegen.algebra.graph import Level
from opmill_codegen.model import OpSpec, SpecFile
from opmill_codegen.rendering.describing import docstring_of, parameters_of
from opmill_codegen.rendering.templating import quoted, render


class _Wrapper(NamedTuple):
    name: str
    dispatcher: str
    signature: dict[str, str | list[str]]
    parameters: list[str]
    docstring: str
    arguments: list[str]


def wrapper_module(file: SpecFile, digest: str) -> str:
    wrappers = [_wrapper(op) for op in file.ops]
    return render("wrappers.py", source=file.name, wrappers=wrappers, abi=ABI, digest=digest)


def signature_of(op: OpSpec) -> Signature:
    row_result = op.result_level is Level.ROW
    inputs = [
        Input(
            spec.name,
            spec.dtype,
            differentiable=spec.name in op.gradients,
            rank=spec.rank,
            per_row=spec.per_row,
            broadcast=spec.broadcast,
            optional=spec.default is not None,
        )
        for spec in op.inputs
    ]
    if op.loss:
        inputs.append(Input("weights", "numeric", per_row=row_result))
    return Signature(
        op.name,
        tuple(inputs),
        op.scores,
        attrs=tuple(attr.name for attr in op.attrs),
        checks=tuple(Check(" ".join(check.text.split()), check.subjects) for check in op.checks),
        row_result=row_result,
        loss=op.loss,
        names=dict(op.names),
    )


def _wrapper(op: OpSpec) -> _Wrapper:
    signature = signature_of(op)
    inputs = [spec.name for spec in signature.inputs]
    dispatcher = f"_{op.name}_op"
    while dispatcher in (*inputs, *signature.attrs):
        dispatcher += "_"
    return _Wrapper(
        op.name,
        dispatcher,
        {field: _field_code(value) for field, value in _given_fields(signature).items()},
        [_parameter_code(*parameter) for parameter in parameters_of(op)],
        docstring_of(op),
        [
            _tuple_code(inputs),
            _tuple_code(list(signature.attrs)),
            "()" if op.axis is None else "axis",
            "keepdims" if signature.row_result else "False",
            "reduction" if op.loss else "None",
            "out",
        ],
    )


def _given_fields(record: Signature | Input | Check) -> dict[str, object]:
    defaults = record._field_defaults
    fields = record._asdict().items()
    return {key: value for key, value in fields if key not in defaults or value != defaults[key]}


def _field_code(value: object) -> str | list[str]:
    """A list stands for a tuple that takes a line for each item."""
    if isinstance(value, tuple) and value and isinstance(value[0], Input | Check):
        return [_code(item) for item in value]
    return _code(value)


def _code(value: object) -> str:
    if isinstance(value, Input | Check):
        fields = [
            f"{key}={_code(item)}" if key in value._field_defaults else _code(item)
            for key, item in _given_fields(value).items()
        ]
        return f"_rt.{type(value).__name__}({', '.join(fields)})"
    if isinstance(value, tuple):
        return _tuple_code([_code(item) for item in value])
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_code(key)}: {_code(item)}" for key, item in value.items()) + "}"
    if isinstance(value, float) and math.isinf(value):
        return repr(value).replace("inf", "_rt.INFINITY")
    return quoted(value) if isinstance(value, str) else repr(value)


def _tuple_code(items: list[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def _parameter_code(name: str, kind: str, *default: object) -> str:
    annotated = f"{name}: _rt.{kind}" if kind else name
    return f"{annotated} = {_code(default[0])}" if default else annotated
