"""Checking the gradient that a pullback is given."""

from __future__ import annotations

from typing import Any

import numpy as np

from opmill._dtypes import check_dtype
from opmill._intake import is_lazy, plain_input
from opmill._plan import Plan
from opmill._signature import Input, Operand, Shape

_UPSTREAM = Input("the upstream gradient", "numeric")


def checked_upstream(plan: Plan, upstream: Any) -> Operand:
    name = plan.signature.name
    if is_lazy(upstream):
        raise TypeError(
            f"{name}: the upstream gradient is a Dask array, but no input is one; "
            "compute it, or pass an input as a Dask array too"
        )
    return plain_upstream(name, plan.shape, upstream)


def plain_upstream(name: str, shape: Shape, upstream: Any) -> Operand:
    plain = plain_input(name, _UPSTREAM, upstream)
    check_dtype(name, _UPSTREAM, plain)
    if isinstance(plain, np.ndarray) and plain.shape not in (shape, ()):
        raise ValueError(
            f"{name}: the upstream gradient has shape {plain.shape}; the result has shape {shape}"
        )
    return plain
