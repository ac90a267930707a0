"""What the runtime knows about an op, and about one call of it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]
Shape = tuple[int, ...]
Operand = Array | float | None
"""An input as kernels take it: a plain array, a Python number, or None for absent weights."""


class Input(NamedTuple):
    name: str
    dtype: Literal["float", "numeric", "integer", "bool"]
    differentiable: bool = True
    rank: int | None = None
    per_row: bool = False
    broadcast: bool = False
    optional: bool = False


class Check(NamedTuple):
    text: str
    subjects: tuple[str, ...]


class Signature(NamedTuple):
    name: str
    inputs: tuple[Input, ...]
    """A loss's last input is its weights."""
    scores: tuple[str, ...]
    """The inputs that could be differentiated by default."""
    attrs: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    row_result: bool = False
    loss: bool = False
    names: Mapping[str, str] = {}


class Arguments(NamedTuple):
    """A call's arguments, with defaults filled in. An op without rows has the axis `()`."""

    inputs: tuple[Any, ...]
    attrs: tuple[Any, ...]
    axis: Any
    keepdims: Any
    reduction: Any
    out: Any
