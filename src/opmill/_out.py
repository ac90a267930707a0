"""Checking the caller's `out` array."""

from __future__ import annotations

import numpy as np

from opmill._intake import plain_array
from opmill._plan import Plan
from opmill._signature import Array


def checked_out(plan: Plan, out: object) -> Array:
    op = plan.signature.name
    if not isinstance(out, np.ndarray):
        raise TypeError(f"{op}: out is a {type(out).__name__}; it must be a NumPy array")
    if out.dtype.type is not plan.dtype.type:
        raise TypeError(f"{op}: out has dtype {out.dtype}; the result has dtype {plan.dtype}")
    if out.shape != plan.shape:
        raise ValueError(f"{op}: out has shape {out.shape}; the result has shape {plan.shape}")
    if not out.flags.writeable:
        raise ValueError(f"{op}: out is read-only")
    return plain_array(op, "out", out)
