"""Ops from YAML formulas: vectorised, threaded kernels over NumPy arrays, with their gradients."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opmill import ops
    from opmill._autodiff.array_like import stop_gradient
    from opmill._autodiff.graph import Graph
    from opmill._autodiff.normalization import normalize_gradients
    from opmill._autodiff.trees import flatten
    from opmill._check_grad import check_grad
    from opmill._errors import SpecError
    from opmill._load import load
    from opmill._lookup import lookup
    from opmill._threads import get_num_threads, set_num_threads
    from opmill._transforms import grad, grad_and_hess, value_and_grad, vjp

__version__ = "0.1.0"

__all__ = [
    "Graph",
    "SpecError",
    "check_grad",
    "flatten",
    "get_num_threads",
    "grad",
    "grad_and_hess",
    "load",
    "lookup",
    "normalize_gradients",
    "ops",
    "set_num_threads",
    "stop_gradient",
    "value_and_grad",
    "vjp",
]

# Names load on first use: importing stays quick, and the generator runs before anything is built.
_HOMES = {
    "Graph": "_autodiff.graph",
    "SpecError": "_errors",
    "check_grad": "_check_grad",
    "flatten": "_autodiff.trees",
    "get_num_threads": "_threads",
    "grad": "_transforms",
    "grad_and_hess": "_transforms",
    "load": "_load",
    "lookup": "_lookup",
    "normalize_gradients": "_autodiff.normalization",
    "set_num_threads": "_threads",
    "stop_gradient": "_autodiff.array_like",
    "value_and_grad": "_transforms",
    "vjp": "_transforms",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "ops":
            return importlib.import_module("opmill.ops")
        if name not in _HOMES:
            raise AttributeError(f"module 'opmill' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"opmill.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
