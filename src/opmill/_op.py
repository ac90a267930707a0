"""The object behind each generated function."""

from __future__ import annotations

import operator
import types
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, Protocol, TypeVar, cast

from opmill._call import Call
from opmill._engine import Dispatcher, Function
from opmill._intake import is_lazy, plain_arguments
from opmill._once import once
from opmill._out import checked_out
from opmill._pack import Kernels, Library
from opmill._plan import Plan
from opmill._refusals import refusal
from opmill._signature import Arguments, Operand, Signature
from opmill._upstream import checked_upstream

P = ParamSpec("P")
R_co = TypeVar("R_co", covariant=True)


class OpFunction(Protocol[P, R_co]):
    __name__: str
    names: Mapping[str, str]

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R_co: ...


class Op(Dispatcher):
    """An input whose type has `__opmill_call__(op, arguments)` takes the call over."""

    function: Function
    """What users call."""
    generated: Callable[..., Any]

    def __init__(self, library: Library, signature: Signature) -> None:
        self.signature = signature
        self.kernels = Kernels(library, signature.name)

    def __reduce__(self) -> tuple[object, ...]:
        return op_behind, (self.function,)

    def attach(self, function: Callable[P, R_co]) -> OpFunction[P, R_co]:
        vars(function).update(names=types.MappingProxyType(self.signature.names), _op=self)
        self.generated = function
        self.function = Function(self, function)
        return cast("OpFunction[P, R_co]", self.function)

    @once
    def bind(self) -> Callable[..., Arguments]:
        """Takes the function's parameters, and returns them sorted out rather than computing."""
        generated = cast("types.FunctionType", self.generated)
        code = generated.__code__
        # The generated body is one call, on the only global that it names: here, a recorder.
        recorder = {code.co_names[0]: types.SimpleNamespace(call=Arguments)}
        binder = types.FunctionType(code, recorder, argdefs=generated.__defaults__)
        binder.__kwdefaults__ = generated.__kwdefaults__
        return binder

    def prepare(self, arguments: Arguments) -> Call:
        """Convert and check the arguments, and compute nothing yet."""
        plan = self.find_plan(*arguments[:5])
        if plan is None and any(map(is_lazy, arguments.inputs)):
            from opmill._dask.call import LazyCall

            return LazyCall(self, arguments)
        if plan is None:
            arguments = plain_arguments(self.signature, arguments)
            plan = self.find_plan(*arguments[:5]) or self.plan(arguments.inputs, *arguments[2:5])
        return Call(plan, arguments.inputs, arguments.attrs)

    def plan(
        self, inputs: tuple[Operand, ...], axis: Any, keepdims: bool, reduction: str | None
    ) -> Plan:
        return Plan(self.signature, self.kernels, inputs, axis, keepdims, reduction)

    def call_generally(self, *given: Any) -> Any:
        arguments = Arguments(*given)
        for value in arguments.inputs:
            if hasattr(type(value), "__opmill_call__"):
                return value.__opmill_call__(self, arguments)
        return self.prepare(arguments).value(arguments.out)

    refusal = staticmethod(refusal)
    checked_out = staticmethod(checked_out)
    checked_upstream = staticmethod(checked_upstream)

    @once
    def _default_index(self) -> int:
        name, scores = self.signature.name, self.signature.scores
        names = [spec.name for spec in self.signature.inputs]
        if not any(spec.differentiable for spec in self.signature.inputs):
            raise TypeError(f"{name}: none of its inputs has a gradient")
        if len(scores) != 1:
            raise ValueError(f"{name}: say with wrt= which input to differentiate, of {names}")
        return names.index(scores[0])

    def input_index(self, wrt: int | str | None) -> int:
        """Which input a position or a name means. None means the default one."""
        if wrt is None:
            return self._default_index
        name, names = self.signature.name, [spec.name for spec in self.signature.inputs]
        # Python reads some letters in a name as others, such as the micro sign as mu.
        if isinstance(wrt, str) and (normal := unicodedata.normalize("NFKC", wrt)) in names:
            return names.index(normal)
        if hasattr(wrt, "__index__") and 0 <= operator.index(wrt) < len(names):
            return operator.index(wrt)
        raise LookupError(f"{name}: wrt is {wrt!r}; the inputs are {names}, or their positions")


def op_behind(function: object) -> Op | None:
    """None for anything but an op, and so for a decorated one, which only inherits `_op`."""
    op = getattr(function, "_op", None)
    return op if isinstance(op, Op) and op.function is function else None
