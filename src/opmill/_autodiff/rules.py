"""The table of NumPy functions that symbolic values support, and the tools to fill it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from opmill._autodiff.primitive import Symbolic

Rule = Callable[..., Any]

FUNCTIONS: dict[Rule, Rule] = {}


def no_rule(name: str) -> TypeError:
    return TypeError(
        f"{name} has no gradient rule; write it with opmill.ops, or with a spec of your own, "
        "or pass it opmill.stop_gradient(x) to drop the gradient on purpose"
    )


def no_out(name: str) -> TypeError:
    return TypeError(
        f"{name}: out= cannot be used while differentiating, as an array holds no gradient; "
        "use the result instead, as in `a = a + x` for `a += x`"
    )


def stands_for(*functions: Rule) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        FUNCTIONS.update(dict.fromkeys(functions, rule))
        return rule

    return register


def as_array(value: Any) -> Any:
    return value if isinstance(value, Symbolic) else np.asanyarray(value)


def of_one_array(kind: Callable[..., Rule], function: Rule, *companions: Rule) -> Rule:
    """The primitive gets the function and its companions, all bound to the call's options."""

    def rule(a: Any, /, *args: Any, **kwargs: Any) -> Any:
        if any(isinstance(each, Symbolic) for each in (*args, *kwargs.values())):
            raise no_rule(f"numpy.{function.__name__}, beyond its first argument,")
        options = copy.deepcopy((args, kwargs))
        bound = (partial(_with_options, each, *options) for each in (function, *companions))
        return kind(function.__name__, *bound)(a)

    return rule


def _with_options(function: Rule, args: Sequence[Any], kwargs: dict[str, Any], *first: Any) -> Any:
    return function(*first, *args, **kwargs)
