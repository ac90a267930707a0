"""An array's operators and methods, for symbolic values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from opmill._autodiff.indexing import index
from opmill._autodiff.matmul import matmul
from opmill._autodiff.numpy_rules import call_function, ufunc_rule
from opmill._autodiff.primitive import Detach, Symbolic
from opmill._autodiff.rules import no_out, no_rule
from opmill._autodiff.sizes import product
from opmill._autodiff.trees import map_tree

Method = Callable[..., Any]


def stop_gradient(x: Any) -> Any:
    """The value of `x`, as a constant. It may be nested dicts, lists and tuples."""
    return map_tree(lambda leaf, _: Detach()(leaf) if isinstance(leaf, Symbolic) else leaf, x)


def _operator(ufunc: np.ufunc) -> Method:
    rule = ufunc_rule(ufunc)
    return lambda self, *other: self._operate(ufunc, rule, (self, *other))


def _operators(ufunc: np.ufunc) -> tuple[Method, Method]:
    rule = ufunc_rule(ufunc)
    return _operator(ufunc), lambda self, other: self._operate(ufunc, rule, (other, self))


def _unless_matrix(times: Method) -> Method:
    def checked(self: Symbolic, other: Any) -> Any:
        if isinstance(other, np.matrix) and self.shape:
            raise TypeError(
                "`*` with an np.matrix is a matrix product; write @, or np.asarray(matrix) * x"
            )
        return times(self, other)

    return checked


def _equality(ufunc: np.ufunc) -> Method:
    compare = _operator(ufunc)
    return lambda self, other: (
        NotImplemented if other is None or isinstance(other, str) else compare(self, other)
    )


def _method(function: Method) -> Method:
    return lambda self, *args, **kwargs: call_function(function, (self, *args), kwargs)


def _refusal(attempt: str) -> Method:
    return lambda self, *args, **kwargs: self._refuse(attempt)


def _unpacked(arguments: Sequence[Any]) -> Any:
    return arguments[0] if len(arguments) == 1 else arguments


# NumPy's own `**` on an array stands for these functions too.
_POWERS = {2: _operator(np.square), 0.5: _operator(np.sqrt), -1: _operator(np.reciprocal)}


class ArrayLike(Symbolic):
    __slots__ = ()
    __pandas_priority__ = 5000  # above a DataFrame's, whose operators then leave the work to these

    def _operate(self, ufunc: np.ufunc, rule: Method, inputs: tuple[Any, ...]) -> Any:
        return rule(*inputs)

    def _refuse(self, attempt: str) -> NoReturn:
        raise NotImplementedError

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc is np.matmul and method == "__call__" and not options:
            return matmul(*inputs)
        name, rule = f"the ufunc {ufunc.__name__}", ufunc_rule(ufunc)
        if "out" in options:
            raise no_out(ufunc.__name__)
        if rule is None or method != "__call__":
            raise no_rule(name if method == "__call__" else f"{name}.{method}")
        if options and not (ufunc is np.vecdot and options.keys() <= {"axis", "keepdims"}):
            raise no_rule(f"{name} with {', '.join(options)}=")
        return rule(*inputs, **options) if options else self._operate(ufunc, rule, inputs)

    def __array_function__(
        self, function: Method, types: object, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> Any:
        return call_function(function, args, kwargs)

    __add__, __radd__ = _operators(np.add)
    __sub__, __rsub__ = _operators(np.subtract)
    __mul__, __rmul__ = map(_unless_matrix, _operators(np.multiply))
    __truediv__, __rtruediv__ = _operators(np.divide)
    _power, __rpow__ = _operators(np.power)
    __and__, __rand__ = _operators(np.bitwise_and)
    __or__, __ror__ = _operators(np.bitwise_or)
    __xor__, __rxor__ = _operators(np.bitwise_xor)
    __neg__, __pos__ = _operator(np.negative), _operator(np.positive)
    __abs__, __invert__ = _operator(np.absolute), _operator(np.invert)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __eq__, __ne__ = _equality(np.equal), _equality(np.not_equal)
    __hash__ = object.__hash__

    sum, mean, prod = _method(np.sum), _method(np.mean), _method(np.prod)
    max, min, var, std = _method(np.max), _method(np.min), _method(np.var), _method(np.std)
    argmax, argmin, argsort = _method(np.argmax), _method(np.argmin), _method(np.argsort)
    any, all, clip, dot = _method(np.any), _method(np.all), _method(np.clip), _method(np.dot)
    ravel, squeeze, swapaxes = _method(np.ravel), _method(np.squeeze), _method(np.swapaxes)
    take, repeat, diagonal = _method(np.take), _method(np.repeat), _method(np.diagonal)
    astype = _method(np.astype)
    # These have no rule, and say so.
    cumsum, cumprod, sort = _method(np.cumsum), _method(np.cumprod), _method(np.sort)
    trace, round, __round__ = _method(np.trace), _method(np.round), _method(np.round)

    __array__ = _refusal("a NumPy array")
    __float__ = __int__ = __index__ = __complex__ = item = _refusal("a Python number")
    tolist = _refusal("a list")

    def __pow__(self, other: Any) -> Any:
        shortcut = _POWERS.get(other) if self.shape and type(other) in (int, float) else None
        return shortcut(self) if shortcut else self._power(other)

    def __matmul__(self, other: Any) -> Any:
        return self._record(matmul, (self, other))

    def __rmatmul__(self, other: Any) -> Any:
        return self._record(matmul, (other, self))

    def __getitem__(self, key: Any) -> Any:
        return index(self, key)

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise TypeError(
            "items cannot be assigned while differentiating; "
            "build a new value with np.where, np.concatenate or np.stack"
        )

    def __len__(self) -> int:
        if not self.shape or self.shape[0] is None:
            raise TypeError(f"a value of shape {self.shape} has no known length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        if not self.shape:
            raise TypeError("a value of shape () has no items to iterate over")
        return self._items()

    def _items(self) -> Iterator[Any]:
        """An unknown length is refused late, as np.concatenate would hide an earlier error."""
        for position in range(len(self)):
            yield self[position]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int | None:
        return product(self.shape)

    @property
    def T(self) -> Any:
        return self.transpose()

    @property
    def mT(self) -> Any:
        return self.swapaxes(-1, -2)

    def transpose(self, *axes: Any) -> Any:
        return call_function(np.transpose, (self, _unpacked(axes) if axes else None), {})

    def reshape(self, *shape: Any, **options: Any) -> Any:
        return call_function(np.reshape, (self, _unpacked(shape)), options)

    def copy(self) -> Any:
        return self.astype(self.dtype)

    def flatten(self, order: str = "C") -> Any:
        return self.ravel(order).copy()
