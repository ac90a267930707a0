"""grad, value_and_grad, vjp and grad_and_hess.

A single op runs its own kernels. Any other function is traced, which loads the catalogue.
The derivatives are partials rather than closures, so that they pickle.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from opmill import _single
from opmill._autodiff.wrt import Choice
from opmill._engine import Gradient, GradientAndHessian, ValueAndGradient, with_quick_pullbacks
from opmill._op import op_behind
from opmill._single import Selection, Wrt


def value_and_grad(function: Callable[..., Any], wrt: Wrt = None) -> Callable[..., tuple[Any, Any]]:
    """A function that returns `function`'s scalar result and its gradient.

    `function` is an op, or any function built from ops. `wrt` is a position, a parameter's name,
    or a tuple of them; by default it is an op's scores, or a function's first argument.
    """
    op = op_behind(function)
    if op is None:
        from opmill._autodiff import functions

        return partial(_packed_call, functions.value_and_grad, Choice(function, wrt))
    selection = Selection(op, wrt)
    general = partial(_op_value_and_grad, selection)
    if selection.several:
        return general
    return ValueAndGradient(op.function, selection.indices[0], general)


def grad(function: Callable[..., Any], wrt: Wrt = None) -> Callable[..., Any]:
    """A function that returns the gradient of `function`'s scalar result."""
    op = op_behind(function)
    if op is None or isinstance(wrt, tuple):
        return partial(_gradient_only, value_and_grad(function, wrt))
    selection = Selection(op, wrt)
    return Gradient(op.function, selection.indices[0], partial(_op_grad, selection))


@with_quick_pullbacks
def vjp(
    function: Callable[..., Any], /, *args: Any, wrt: Wrt = None, **kwargs: Any
) -> tuple[Any, Callable[[Any], Any]]:
    """The result, and a pullback from its gradient to that of `wrt`.

    The pullback borrows the arguments: do not change them before calling it.
    """
    op = op_behind(function)
    if op is None:
        from opmill._autodiff import functions

        return functions.vjp(Choice(function, wrt), args, kwargs)
    arguments = op.bind(*args, **kwargs)
    return _single.vjp(Selection(op, wrt), arguments)


def grad_and_hess(op: Callable[..., Any], wrt: Wrt = None) -> Callable[..., tuple[Any, Any]]:
    """A function that returns the gradient and the diagonal Hessian of an op's weighted sum."""
    behind = op_behind(op)
    if behind is None:
        raise TypeError(f"grad_and_hess: {op!r} is not an op, and only single ops have Hessians")
    selection = Selection(behind, wrt)
    general = partial(_op_grad_and_hess, selection)
    if selection.several:
        return general
    return GradientAndHessian(behind.function, selection.indices[0], general)


def _packed_call(target: Callable[..., Any], choice: Choice, /, *args: Any, **kwargs: Any) -> Any:
    return target(choice, args, kwargs)


def _op_value_and_grad(selection: Selection, /, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
    return _single.value_and_grad(selection, selection.op.bind(*args, **kwargs))


def _op_grad(selection: Selection, /, *args: Any, **kwargs: Any) -> Any:
    return _single.grad(selection, selection.op.bind(*args, **kwargs))


def _gradient_only(both: Callable[..., tuple[Any, Any]], /, *args: Any, **kwargs: Any) -> Any:
    return both(*args, **kwargs)[1]


def _op_grad_and_hess(selection: Selection, /, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
    if kwargs.get("reduction", "sum") not in ("sum", "none"):
        raise ValueError(
            f"{selection.op.signature.name}: reduction is {kwargs['reduction']!r}, but "
            "grad_and_hess always differentiates the weighted sum; leave it out"
        )
    return _single.grad_and_hess(selection, selection.op.bind(*args, **kwargs))
