from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from opmill._plan import Plan

_F = TypeVar("_F", bound=Callable[..., Any])

FEWEST_FUSED_TERMS: int
HAS_OPENMP: bool

def processor_instruction_sets() -> list[str]: ...
def thread_count() -> int: ...
def choose_thread_count(count: int) -> None: ...
def work_alone(alone: bool) -> bool: ...
def stop_threads() -> None: ...
def notice_fork() -> None: ...
def empty_result(
    shape: tuple[int, ...], dtype: np.dtype[Any], inputs: tuple[object, ...]
) -> NDArray[Any]: ...
def empty_results(
    count: int, shape: tuple[int, ...], dtype: np.dtype[Any], inputs: tuple[object, ...]
) -> list[NDArray[Any]]: ...
def write_result(
    forward: Forward, inputs: tuple[object, ...], attrs: tuple[float, ...], out: NDArray[Any]
) -> int: ...
def scale_of(upstream: float, divisor: float | np.longdouble) -> float | NDArray[np.longdouble]: ...
def with_quick_pullbacks(general: _F) -> _F: ...

class CheckFailed(Exception): ...
class Memo: ...

class Domain:
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    dtype: np.dtype[Any]
    def __init__(
        self, shape: tuple[int, ...], axes: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None: ...

class Part:
    used_long_double: bool
    def __init__(
        self,
        whole_shape: tuple[int, ...],
        corner: tuple[int, ...],
        reductions: NDArray[np.floating[Any]],
        known: int,
        pauses: bool,
    ) -> None: ...

class Kernel:
    sweeps: tuple[str, ...]
    checks_values: bool
    copies_upstream: bool
    def __init__(
        self,
        layout: Mapping[str, Any],
        modules: tuple[ModuleType, ...],
        executors: tuple[ModuleType, ...],
    ) -> None: ...
    def run(
        self,
        domain: Domain,
        operands: tuple[object, ...],
        attrs: tuple[float, ...],
        part: Part | None = None,
    ) -> tuple[float, ...]: ...
    def run_summing(
        self,
        domain: Domain,
        operands: tuple[object, ...],
        attrs: tuple[float, ...],
        summed: int,
        any_shape: bool,
        memo: Memo | None,
    ) -> bool: ...

class Forward:
    def __init__(
        self,
        kernel: Kernel,
        domain: Domain,
        shape: tuple[int, ...],
        divisor: int | Literal["count", "weight"] | None,
    ) -> None: ...
    def new_memo(self) -> Memo | None: ...
    def run(
        self, inputs: tuple[object, ...], attrs: tuple[float, ...], memo: Memo | None = None
    ) -> Any: ...

class Backward:
    def run(
        self,
        inputs: tuple[object, ...],
        attrs: tuple[float, ...],
        upstream: object,
        memo: Memo | None,
    ) -> NDArray[Any]: ...

class TermwiseBackward(Backward):
    def __init__(self, terms: Forward | None, total: SummedBackward | None) -> None: ...

class SummedBackward(Backward):
    def __init__(
        self, kernel: Kernel, domain: Domain, padded: tuple[int, ...], shape: tuple[int, ...]
    ) -> None: ...

class FusedBackward(Backward):
    def __init__(self, fused: Fused) -> None: ...

class JointBackward:
    def __init__(
        self,
        kernel: Kernel,
        domain: Domain,
        indices: tuple[int, ...],
        shapes: dict[int, tuple[int, ...]],
        adders: dict[int, SummedBackward],
        any_shape: bool,
    ) -> None: ...
    def run(
        self,
        inputs: tuple[object, ...],
        attrs: tuple[float, ...],
        upstream: object,
        memo: Memo | None,
    ) -> tuple[NDArray[Any], ...] | None: ...

class Curvature:
    def __init__(
        self,
        kernel: Kernel,
        domain: Domain,
        index: int,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
    ) -> None: ...
    def run(
        self, inputs: tuple[object, ...], attrs: tuple[float, ...]
    ) -> tuple[NDArray[Any], NDArray[Any]]: ...

class WeightTotal:
    def __init__(
        self, kernel: Kernel, domain: Domain, divisor: Literal["count", "weight"], repeats: int
    ) -> None: ...
    def __call__(self, weights: object) -> float: ...

class JointLoss(JointBackward):
    def __init__(self, *joint: object, examples: int, weights: WeightTotal | None) -> None: ...
    def run_with_value(
        self, inputs: tuple[object, ...], attrs: tuple[float, ...], upstream: float
    ) -> tuple[Any, tuple[NDArray[Any], ...] | None]: ...

class Fused:
    def __init__(
        self,
        kernel: Kernel,
        scaled: Kernel | None,
        lone: Kernel,
        domain: Domain,
        index: int,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        examples: int,
        weights: WeightTotal | None,
    ) -> None: ...
    def run(
        self, inputs: tuple[object, ...], attrs: tuple[float, ...], upstream: float
    ) -> tuple[Any, NDArray[Any]]: ...

class Function:
    __name__: str
    def __init__(self, dispatcher: Dispatcher, generated: Callable[..., Any]) -> None: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

class Shortcut:
    def __init__(self, function: Function, index: int, general: Callable[..., Any]) -> None: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

class ValueAndGradient(Shortcut): ...
class Gradient(Shortcut): ...
class GradientAndHessian(Shortcut): ...

class Dispatcher:
    def find_plan(
        self,
        inputs: tuple[object, ...],
        attrs: tuple[object, ...],
        axis: object,
        keepdims: object,
        reduction: object,
    ) -> Plan | None: ...
    def call(
        self,
        inputs: tuple[object, ...],
        attrs: tuple[object, ...],
        axis: object,
        keepdims: object,
        reduction: object,
        out: object,
        /,
    ) -> Any: ...
