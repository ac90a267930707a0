"""Checks specs with NumPy alone, and gives tests their points and expected values."""

from opmill_codegen.checking.checker import check_branches, check_examples, check_op
from opmill_codegen.checking.references import reference, reference_vjp
from opmill_codegen.checking.sampling import (
    NoSampleError,
    sample_arguments,
    sample_attrs,
    violating_arguments,
)

__all__ = [
    "NoSampleError",
    "check_branches",
    "check_examples",
    "check_op",
    "reference",
    "reference_vjp",
    "sample_arguments",
    "sample_attrs",
    "violating_arguments",
]
