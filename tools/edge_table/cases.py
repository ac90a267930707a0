"""The cases, and the judgement of an answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from numpy.typing import NDArray

import opmill
from opmill import ops

Array = NDArray[Any]
TOLERANCES = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-12}


class Answer(NamedTuple):
    value: Array
    gradients: Mapping[str, Array]


@dataclass(frozen=True)
class Case:
    op: str
    title: str
    dtype: str
    inputs: Mapping[str, Any]
    options: Mapping[str, Any] = field(default_factory=dict)
    out: Any = None
    dout: Any = 1
    grads: Mapping[str, Any] = field(default_factory=dict)
    raises: str | None = None
    convention: bool = False
    wrong: bool = False

    def __str__(self) -> str:
        return f"{self.op}, {self.dtype}: {self.title}"

    def arrays(self) -> dict[str, Array]:
        return {name: self._array(name, value) for name, value in self.inputs.items()}

    def _array(self, name: str, value: Any) -> Array:
        if isinstance(value, dict):
            return np.full(value["shape"], value["fill"], self.dtype)
        is_index = (self.op, name) == ("sparse_softmax_cross_entropy", "labels")
        return np.array(value, "int64" if is_index else self.dtype)

    def keywords(self) -> dict[str, Any]:
        return {key: tuple(it) if isinstance(it, list) else it for key, it in self.options.items()}

    def upstream(self, shape: tuple[int, ...]) -> Array:
        return np.full(shape, self.dout, self.dtype)

    def fault(self, answer: Answer) -> str | None:
        """The first wrong number in the answer, beside the right one."""
        parts = [] if self.out is None else [("value", answer.value, self.out)]
        parts += [("gradient", got, self.grads[name]) for name, got in answer.gradients.items()]
        for what, got, wanted in parts:
            got, wanted = np.asarray(got, np.float64), np.asarray(wanted, np.float64)
            if got.shape != wanted.shape:
                return f"{what} of shape {got.shape}, not {wanted.shape}"
            off = ~np.isclose(got, wanted, TOLERANCES[self.dtype], 0, equal_nan=True)
            if off.any():
                return f"{what} {_contrast(got[off][0], wanted[off][0])}"
        return None


def _contrast(got: float, wanted: float) -> str:
    """Both numbers, with enough digits to tell them apart."""
    digits = next(n for n in range(4, 18) if f"{got:.{n}g}" != f"{wanted:.{n}g}")
    return f"{got + 0:.{digits}g}, not {wanted:.{digits}g}"


def read_cases() -> list[Case]:
    text = Path(__file__).with_name("cases.yaml").read_text("utf-8")
    return [Case(**entry) for entry in yaml.safe_load(text)]


def ask_opmill(case: Case) -> Answer:
    op, arguments = getattr(ops, case.op), case.arrays() | case.keywords()
    value = op(**arguments)
    pullbacks = {name: opmill.vjp(op, wrt=name, **arguments)[1] for name in case.grads}
    dout = case.upstream(value.shape)
    return Answer(value, {name: pullback(dout) for name, pullback in pullbacks.items()})
