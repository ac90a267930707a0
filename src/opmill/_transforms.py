"""grad, value_and_grad, vjp and grad_and_hess.

A single op runs its own kernels. Any other function is traced, which loads the catalogue.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from opmill import _single
from opmill._autodiff.wrt import Choice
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

        choice = Choice(function, wrt)
        return lambda *args, **kwargs: functions.value_and_grad(choice, args, kwargs)
    selection = Selection(op, wrt)
    bind = selection.op.bind
    return lambda *args, **kwargs: _single.value_and_grad(selection, bind(*args, **kwargs))


def grad(function: Callable[..., Any], wrt: Wrt = None) -> Callable[..., Any]:
    """A function that returns the gradient of `function`'s scalar result."""
    both = value_and_grad(function, wrt)
    return lambda *args, **kwargs: both(*args, **kwargs)[1]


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
    return _single.vjp(Selection(op, wrt), op.bind(*args, **kwargs))


def grad_and_hess(op: Callable[..., Any], wrt: Wrt = None) -> Callable[..., tuple[Any, Any]]:
    """A function that returns the gradient and the diagonal Hessian of an op's weighted sum."""
    behind = op_behind(op)
    if behind is None:
        raise TypeError(f"grad_and_hess: {op!r} is not an op, and only single ops have Hessians")
    selection = Selection(behind, wrt)

    def derivatives(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        if kwargs.get("reduction", "sum") not in ("sum", "none"):
            raise ValueError(
                f"{selection.op.signature.name}: reduction is {kwargs['reduction']!r}, but "
                "grad_and_hess always differentiates the weighted sum; leave it out"
            )
        return _single.grad_and_hess(selection, selection.op.bind(*args, **kwargs))

    return derivatives
