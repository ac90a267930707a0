"""Finding an op by its name here or in another framework."""

from __future__ import annotations

import difflib
import sys
from collections.abc import Iterator
from typing import Any

from opmill import ops
from opmill._op import OpFunction

FRAMEWORKS = ("opmill", "nd4j", "tensorflow", "onnx")


def lookup(name: str, framework: str | None = None) -> OpFunction[..., Any]:
    """The op of this name in `framework`, or by default in any. The catalogue's come first."""
    if framework not in (None, *FRAMEWORKS):
        raise LookupError(f"lookup: framework is {framework!r}; it must be one of {FRAMEWORKS}")
    known: dict[str, OpFunction[..., Any]] = {}
    for functions in _packs():
        for each in [framework] if framework else FRAMEWORKS:
            for function in functions:
                own = function.__name__ if each == "opmill" else function.names.get(each)
                if own:
                    known.setdefault(own, function)
    if name in known:
        return known[name]
    near = difflib.get_close_matches(str(name), known, 1)
    raise LookupError(
        f"lookup: no op is named {name!r}"
        + (f" in {framework}" if framework else "")
        + (f"; did you mean {near[0]!r}?" if near else "")
    )


def _packs() -> Iterator[list[OpFunction[..., Any]]]:
    """The catalogue, then the imported packs from the newest to the oldest."""
    modules = reversed(list(sys.modules.values()))
    packs = [module for module in modules if "__opmill_pack__" in getattr(module, "__dict__", ())]
    for pack in (ops, *packs):
        yield [getattr(pack, name) for name in pack.__all__]
