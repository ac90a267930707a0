"""Checking a whole pack with NumPy, as `check` does, and as builds do before they compile."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

from opmill._errors import SpecError
from opmill_codegen.checking import check_branches, check_examples, check_op
from opmill_codegen.compiler import Progress
from opmill_codegen.lowering.layout import layouts_of
from opmill_codegen.model import OpSpec, SpecFile


def check_specs(files: Sequence[SpecFile], progress: Progress) -> None:
    problems = []
    for op in (op for file in files for op in file.ops):
        found = _exceeded_limits(op) or check_op(op)
        progress(f"[check] {op.name}: {'failed' if found else 'ok'}")
        problems += found
    if problems:
        raise SpecError("\n".join(_problems_of_private_ops(files) + problems))


def check_further(files: Sequence[SpecFile]) -> None:
    """What does not stop a build. A private op's example is no part of a pack."""
    problems = [text for file in files for op in file.private_ops for text in check_examples(op)]
    if problems := problems + _problems_on_branches(files):
        raise SpecError("\n".join(problems))


def check_for_building(files: Sequence[SpecFile], progress: Progress) -> None:
    """A derivative that is wrong only on a far branch gets a warning: stored specs must load."""
    check_specs(files, progress)
    for problem in _problems_on_branches(files):
        warnings.warn(problem, stacklevel=1)


def _problems_on_branches(files: Sequence[SpecFile]) -> list[str]:
    return [problem for file in files for op in file.ops for problem in check_branches(op)]


def _problems_of_private_ops(files: Sequence[SpecFile]) -> list[str]:
    """They may explain a caller's. Alone they prove nothing: its arguments may avoid them."""
    return [
        problem
        for file in files
        for op in file.private_ops
        if op.definition.has_written_derivatives
        for problem in check_op(op)
    ]


def _exceeded_limits(op: OpSpec) -> list[str]:
    try:
        layouts_of(op)
    except SpecError as error:
        return [str(error)]
    return []
