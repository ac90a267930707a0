"""All that generated packages use of the runtime. A break here needs a new ABI number."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, SupportsFloat, TypeAlias

from opmill import _threads  # noqa: F401  (sets the default thread count, and guards forks)
from opmill._op import Op
from opmill._pack import Library
from opmill._signature import Array, Check, Input, Signature

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
else:
    ArrayLike = Any

Real: TypeAlias = SupportsFloat
Flag: TypeAlias = bool
Axis: TypeAlias = int | tuple[int, ...] | Literal["non_batch"] | None
Reduction: TypeAlias = Literal[
    "none", "sum", "mean", "mean_by_weight", "mean_by_nonzero_weight_count"
]
Result: TypeAlias = Any
"""An array or a NumPy scalar, or a traced or lazy value if an input is one."""

INFINITY = float("inf")

__all__ = [
    "INFINITY",
    "Array",
    "ArrayLike",
    "Axis",
    "Check",
    "Flag",
    "Input",
    "Library",
    "Op",
    "Real",
    "Reduction",
    "Result",
    "Signature",
]
