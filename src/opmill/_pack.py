"""Finding and loading the compiled kernels of a generated package."""

from __future__ import annotations

import importlib
import importlib.machinery
import os
from functools import cache
from types import ModuleType
from typing import Any

from opmill import _engine
from opmill._abi import ABI
from opmill._once import holding_off_forks, once

_SUFFIX = importlib.machinery.EXTENSION_SUFFIXES[0]


def _built_for(folder: str, module: str) -> list[str]:
    return [
        name
        for name in _engine.processor_instruction_sets()
        if os.path.exists(os.path.join(folder, "_compiled", f"{name}_64", module + _SUFFIX))
    ]


def _usable_instruction_sets() -> list[str]:
    built = _built_for(os.path.dirname(__file__), "_executor")
    wanted = os.environ.get("OPMILL_ISA")
    if not wanted:
        return built
    if wanted not in built:
        runs = _engine.processor_instruction_sets()
        raise ImportError(
            f"OPMILL_ISA is {wanted!r}, but this processor runs {runs}, of which opmill is built "
            f"for {built}; to build for them all, set OPMILL_BUILD_ISA=all"
        )
    return built[: built.index(wanted) + 1]


INSTRUCTION_SETS = _usable_instruction_sets()
"""The best, which is the one in use, comes last."""


def variants(package: str, module: str, instruction_set: str) -> tuple[ModuleType, ...]:
    """A module's float32, float64 and long double builds."""
    with holding_off_forks:
        return tuple(
            importlib.import_module(f"{package}._compiled.{variant}.{module}")
            for variant in (f"{instruction_set}_32", f"{instruction_set}_64", "extended")
        )


@cache
def executors(instruction_set: str) -> tuple[ModuleType, ...]:
    return variants("opmill", "_executor", instruction_set)


class Library:
    """One spec file's kernels. They are loaded when one is first called."""

    def __init__(self, wrapper: str, path: str, *, abi: int, digest: str) -> None:
        self._package, _, stem = wrapper.rpartition(".")
        self._module, self._digest = f"{stem}_kernels", digest
        if abi != ABI:
            raise self._stale("was generated for another version of opmill")
        built = _built_for(os.path.dirname(path), self._module)
        usable = [name for name in built if name in INSTRUCTION_SETS]
        if not usable:
            raise self._stale("is not compiled for this Python and this processor")
        self.instruction_set = usable[-1]

    def _stale(self, reason: str) -> ImportError:
        return ImportError(f"{self._package} {reason}: rebuild it", name=self._package)

    @once
    def _modules(self) -> tuple[ModuleType, ...]:
        modules = variants(self._package, self._module, self.instruction_set)
        if any(self._digest != module.DIGEST for module in modules):
            raise self._stale("changed after it was imported, or only in part; if a restart fails")
        return modules

    @once
    def layouts(self) -> dict[str, dict[str, Any]]:
        import json

        layouts: dict[str, dict[str, Any]] = json.loads(self._modules[0].LAYOUTS)
        return layouts

    def kernel(self, op: str, name: str) -> _engine.Kernel:
        layout = self.layouts[op][name]
        return _engine.Kernel(layout, self._modules, executors(self.instruction_set))


class Kernels(dict[str, _engine.Kernel]):
    """One op's kernels, by name."""

    def __init__(self, library: Library, op: str) -> None:
        self._library, self._op = library, op

    def __missing__(self, name: str) -> _engine.Kernel:
        return self.setdefault(name, self._library.kernel(self._op, name))

    def reads(self, name: str, operand: int) -> bool:
        return bool(self._library.layouts[self._op][name]["slots"][operand] != "unused")

    def gradients_in(self, name: str) -> list[int]:
        """The inputs whose gradients a joint kernel gives, if it lists them and is offered."""
        return list(self._library.layouts[self._op].get(name, {}).get("gradients", ()))

    def offers(self, name: str) -> bool:
        return name in self._library.layouts[self._op]
