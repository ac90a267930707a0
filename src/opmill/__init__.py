"""Ops from YAML formulas: vectorised, threaded kernels over NumPy arrays, with their gradients."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opmill import ops
    from opmill._errors import SpecError
    from opmill._load import load
    from opmill._lookup import lookup
    from opmill._threads import get_num_threads, set_num_threads
    from opmill._transforms import grad, grad_and_hess, value_and_grad, vjp

__version__ = "0.1.0"

__all__ = [
    "SpecError",
    "get_num_threads",
    "grad",
    "grad_and_hess",
    "load",
    "lookup",
    "ops",
    "set_num_threads",
    "value_and_grad",
    "vjp",
]

# Names load on first use: importing stays quick, and the generator runs before anything is built.
_HOMES = {
    "SpecError": "_errors",
    "get_num_threads": "_threads",
    "grad": "_transforms",
    "grad_and_hess": "_transforms",
    "load": "_load",
    "lookup": "_lookup",
    "set_num_threads": "_threads",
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
