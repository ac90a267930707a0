"""Reads an op's `examples` as the arguments of a call."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from opmill_codegen.model import Example
from opmill_codegen.spec import schema
from opmill_codegen.spec.declaration import Declaration
from opmill_codegen.spec.source import Problem, Problems
from opmill_codegen.spec.tree import Item, Scalar, Series
from opmill_codegen.spec.values import (
    FLAGS,
    is_null,
    read_choice,
    read_flag,
    read_integer,
    read_number,
    read_record,
    read_series,
)

Reader = Callable[[Item], object]


def read_examples(op: Declaration, keeps_dims: bool, problems: Problems) -> tuple[Example, ...]:
    if "examples" not in op.entries:
        return ()
    readers = _readers(op, keeps_dims)
    required = [entry.name for entry in op.inputs if entry.default is None]
    required += [entry.name for entry in op.attrs if entry.default is None]
    record = {"properties": readers, "required": [*required, "out"]}
    examples = []
    for item in read_series(op.entries["examples"], "a list of examples, each after a `-`"):
        with problems.collect():
            entries = read_record(item, record, "this example", problems)
            arguments = {name: readers[name](value) for name, value in entries.items()}
            out = arguments.pop("out", None)
            examples.append(Example(arguments, out, item.place.location))
    return tuple(examples)


def _readers(op: Declaration, keeps_dims: bool) -> dict[str, Reader]:
    elements: dict[str, Reader] = {"integer": read_integer, "bool": _read_truth}
    reals = partial(_read_array, _read_real)
    readers: dict[str, Reader] = {
        entry.name: partial(_read_array, elements.get(entry.dtype, _read_real))
        for entry in op.inputs
    }
    readers |= {entry.name: read_number for entry in op.attrs}
    if op.axis is not None:
        readers["axis"] = _read_axis
    if keeps_dims:
        readers["keepdims"] = read_flag
    if op.loss:
        readers["weights"] = reals
        readers["reduction"] = partial(
            read_choice, choices=schema.LOSS_REDUCTIONS, what="reduction"
        )
    return readers | {"out": reals}


def _read_real(item: Item) -> float:
    text = item.text.lower() if isinstance(item, Scalar) else ""
    if text in ("nan", ".nan"):
        return math.nan
    return float(FLAGS[text]) if text in FLAGS else read_number(item)


def _read_truth(item: Item) -> bool:
    return _read_real(item) != 0


def _read_axis(item: Item) -> int | tuple[int, ...] | None:
    if isinstance(item, Series):
        return tuple(map(read_integer, item.items))
    if is_null(item) or (isinstance(item, Scalar) and item.text in ("all", "None")):
        return None
    return read_integer(item, "an integer, a list of them, or `all`")


def _read_array(read_element: Reader, item: Item) -> object:
    _check_regular(item)
    return _read_nested(read_element, item)


def _read_nested(read_element: Reader, item: Item) -> object:
    if isinstance(item, Series):
        return [_read_nested(read_element, child) for child in item.items]
    return read_element(item)


def _check_regular(item: Item) -> None:
    layer = [item]
    for _ in range(schema.MAX_RANK + 1):
        lengths = [len(part.items) if isinstance(part, Series) else None for part in layer]
        for part, length in zip(layer, lengths, strict=True):
            if length != lengths[0]:
                raise Problem(part.place, "the rows of an array must have equal lengths")
        layer = [child for part in layer if isinstance(part, Series) for child in part.items]
        if not layer:
            return
    raise Problem(item.place, f"an array has at most {schema.MAX_RANK} axes")
