"""What is measured: the ops, their seeded data, and the cases of the main table."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
Axis = int | tuple[int, ...]

K = 2**10
M = 2**20
MLP_CLASSES = 10
NORM_EPSILON = 1e-5
CACHE_LINE = 64
LINE_OFFSET = 16  # where a large NumPy array starts, on Linux


@dataclass(frozen=True)
class Case:
    op: str
    shape: Shape
    axis: Axis | None = None  # None: the op's default
    grad: bool = False
    dtype: str = "float32"
    masked: bool = False  # a tenth of the weights are zero
    hess: bool = False  # the gradient and the Hessian of a loss's sum, as boosting takes them

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def options(self) -> dict[str, Axis]:
        return {} if self.axis is None else {"axis": self.axis}

    @property
    def axes(self) -> tuple[int, ...]:
        """The last one, unless the case names others."""
        axis = len(self.shape) - 1 if self.axis is None else self.axis
        return axis if isinstance(axis, tuple) else (axis,)

    @property
    def is_loss(self) -> bool:
        return _OPS[self.op].is_loss

    @property
    def wrt(self) -> tuple[int, ...]:
        return _OPS[self.op].wrt

    def label(self, shape: str) -> str:
        words = [
            self.op,
            "+h" if self.hess else "+g" if self.grad else "",
            shape,
            "" if self.axis is None else f"axis {self.axis}",
            "" if self.dtype == "float32" else self.dtype,
            "masked" if self.masked else "",
        ]
        return " ".join(filter(None, words))

    def __str__(self) -> str:
        if len(self.shape) == 1:
            return self.label(_abbreviated(self.size))
        return self.label("x".join(map(str, self.shape)))


@dataclass(frozen=True)
class Data:
    inputs: list[Array]
    upstream: list[Array]  # the upstream gradient, if the case needs one

    @property
    def arrays(self) -> list[Array]:
        return self.inputs + self.upstream


def draw(case: Case) -> Data:
    """The same arrays in every process."""
    source = _Source(case)
    op = _OPS[case.op]
    inputs = [_placed(array) for array in op.inputs(source)]
    if case.is_loss or not case.grad:
        return Data(inputs, [])
    kept = [n for axis, n in enumerate(case.shape) if not (op.reduces and axis in case.axes)]
    return Data(inputs, [_placed(source.normal(*kept))])


def _placed(array: Array) -> Array:
    """Where data start in a cache line can change a time by half, so it is not left to chance."""
    memory = np.empty(array.nbytes + CACHE_LINE, np.uint8)
    start = (LINE_OFFSET - memory.ctypes.data) % CACHE_LINE
    placed = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    placed[...] = array
    return placed


def _abbreviated(count: int) -> str:
    for unit, suffix in ((M, "M"), (K, "K")):
        if count % unit == 0:
            return f"{count // unit}{suffix}"
    return str(count)


class _Source:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.dtype: Any = np.dtype(case.dtype)
        self.rng = np.random.default_rng(0)

    def normal(self, *shape: int) -> Array:
        values: Array = self.rng.standard_normal(shape or self.case.shape, self.dtype)
        return values

    def uniform(self) -> Array:
        values: Array = self.rng.random(self.case.shape, self.dtype)
        return values

    def weights(self) -> Array:
        weights = self.uniform() + 0.5
        if self.case.masked:
            weights[self.uniform() < 0.1] = 0
        return weights

    def one(self) -> list[Array]:
        return [self.normal()]

    def scaled(self) -> list[Array]:
        return [self.normal(), self.normal(self.case.shape[-1])]

    def affine(self) -> list[Array]:
        return [*self.scaled(), self.normal(self.case.shape[-1])]

    def regression(self) -> list[Array]:
        return [self.normal(), self.normal(), self.weights()]

    def binary(self) -> list[Array]:
        return [self.uniform().round(), self.normal(), self.weights()]

    def soft_classes(self) -> list[Array]:
        labels = self.uniform()
        return [labels / labels.sum(-1, keepdims=True), self.normal()]

    def class_indices(self) -> list[Array]:
        rows, classes = self.case.shape
        return [self.normal(), self.rng.integers(classes, size=rows)]

    def mlp(self) -> list[Array]:
        batch, width = self.case.shape
        labels = np.eye(MLP_CLASSES, dtype=self.dtype)[self.rng.integers(MLP_CLASSES, size=batch)]
        shapes: list[Shape] = [(width, width), (width,), (width, MLP_CLASSES), (MLP_CLASSES,)]
        parameters = [self.normal(*shape) / math.sqrt(width) for shape in shapes]
        return [self.normal(), labels, *parameters]


@dataclass(frozen=True)
class _Op:
    inputs: Callable[[_Source], list[Array]]
    wrt: tuple[int, ...] = (0,)
    is_loss: bool = False
    reduces: bool = False


# Every loss but l2_loss is a mean. With weights, its divisor is the count of non-zero ones.
_OPS = {
    "l2_loss": _Op(_Source.one, is_loss=True),
    "norm2": _Op(_Source.one, reduces=True),
    "norm_max": _Op(_Source.one, reduces=True),
    "log_softmax": _Op(_Source.one),
    "gelu": _Op(_Source.one),
    "multiply": _Op(_Source.scaled, wrt=(0, 1)),
    "layer_norm": _Op(_Source.affine, wrt=(0, 1, 2)),
    "mean_squared_error": _Op(_Source.regression, wrt=(1,), is_loss=True),
    "huber_loss": _Op(_Source.regression, wrt=(1,), is_loss=True),
    "pinball_loss": _Op(_Source.regression, wrt=(1,), is_loss=True),
    "cauchy_loss": _Op(_Source.regression, wrt=(1,), is_loss=True),
    "tweedie_loss": _Op(_Source.binary, wrt=(1,), is_loss=True),
    "sigmoid_cross_entropy": _Op(_Source.binary, wrt=(1,), is_loss=True),
    "sigmoid_focal_loss": _Op(_Source.binary, wrt=(1,), is_loss=True),
    "softmax_cross_entropy": _Op(_Source.soft_classes, wrt=(1,), is_loss=True),
    "sparse_softmax_cross_entropy": _Op(_Source.class_indices, is_loss=True),
    "mlp": _Op(_Source.mlp, wrt=(2, 3, 4, 5), is_loss=True),
}

TABLE = [
    Case("l2_loss", (128,)),
    Case("l2_loss", (64 * K,)),
    Case("l2_loss", (32 * M,)),
    Case("norm2", (4096, 1024), axis=1),
    Case("norm2", (4096, 1024), axis=0),
    Case("norm2", (4096, 1024), axis=1, grad=True),
    Case("norm2", (500_000, 3), axis=1, dtype="float64"),
    Case("norm_max", (4096, 1024), axis=1),
    Case("log_softmax", (64, 1000), axis=1),
    Case("log_softmax", (4096, 1000), axis=1),
    Case("log_softmax", (200_000, 10), axis=1),
    Case("log_softmax", (1000, 4096), axis=0),
    Case("mean_squared_error", (4 * M,), grad=True),
    Case("huber_loss", (4 * M,), grad=True),
    Case("sigmoid_cross_entropy", (256,), grad=True),
    Case("sigmoid_cross_entropy", (4 * M,), grad=True),
    Case("sigmoid_cross_entropy", (M,), grad=True, dtype="float64"),
    Case("softmax_cross_entropy", (4096, 1000), grad=True),
    Case("sparse_softmax_cross_entropy", (4096, 1000), grad=True),
    Case("sparse_softmax_cross_entropy", (1400, 10), grad=True, dtype="float64"),
    Case("layer_norm", (4096, 768)),
    Case("gelu", (4 * M,)),
]
