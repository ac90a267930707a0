"""Which arguments of a plain function `wrt` picks."""

from __future__ import annotations

import copy
import inspect
import numbers
from collections.abc import Callable, Iterable
from typing import Any

_Parameter = inspect.Parameter
_POSITIONAL = (_Parameter.POSITIONAL_ONLY, _Parameter.POSITIONAL_OR_KEYWORD)


class Choice:
    """A function, and what is asked of it."""

    def __init__(self, function: Callable[..., Any], wrt: Any) -> None:
        if not callable(function):
            raise TypeError(f"a gradient needs a function or an op, not {function!r}")
        self.function, self.wrt = function, wrt
        self.name: str = getattr(function, "__name__", type(function).__name__)
        self._parameters = _parameters_of(function)
        self._positional = [p.name for p in self._parameters.values() if p.kind in _POSITIONAL]
        self.picks = [self._locate(each) for each in (wrt if isinstance(wrt, tuple) else [wrt])]

    def __repr__(self) -> str:
        return f"{self.function!r}, wrt={self.wrt!r}"

    def _locate(self, pick: Any) -> tuple[int | None, str]:
        """Its position, if it has one, and its name."""
        if pick is None or (isinstance(pick, numbers.Integral) and int(pick) >= 0):
            position = int(pick or 0)
            is_named = position < len(self._positional)
            return position, self._positional[position] if is_named else f"argument {position}"
        if isinstance(pick, str):
            return self._positional.index(pick) if pick in self._positional else None, pick
        raise LookupError(
            f"{self.name}: wrt is {pick!r}; it must be a position, a parameter's name, "
            "or a tuple of them"
        )

    def default(self, name: str) -> Any:
        parameter = self._parameters.get(name)
        if parameter is None or parameter.default is None or parameter.default is parameter.empty:
            raise LookupError(
                f"{self.name}: wrt asks for {name}, which was not passed; "
                f"the parameters are {list(self._parameters)}"
            )
        return parameter.default


def _parameters_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:  # some built-in functions do not say
        return {}


class Given:
    """One call's arguments, in which the chosen ones can be replaced."""

    __slots__ = ("_args", "_choice", "_kwargs", "_places", "chosen", "paths")

    def __init__(self, choice: Choice, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._choice, self._args, self._kwargs = choice, args, kwargs
        self.paths = [name for _, name in choice.picks]
        self.chosen: dict[str, Any] = {}
        self._places: dict[str, int | None] = {}
        for position, name in choice.picks:
            if position is not None and position < len(args):
                self.chosen[name], self._places[name] = args[position], position
            else:
                self.chosen[name] = kwargs[name] if name in kwargs else choice.default(name)
                self._places[name] = None

    def call(self, replacements: Iterable[Any]) -> Any:
        args, kwargs = list(self._args), dict(self._kwargs)
        for (name, position), value in zip(self._places.items(), replacements, strict=True):
            if position is None:
                kwargs[name] = value
            else:
                args[position] = value
        return self._choice.function(*args, **kwargs)

    def pack(self, gradients: list[Any]) -> Any:
        """From one for each chosen argument, to what `wrt` asked for."""
        if not isinstance(self._choice.wrt, tuple):
            return gradients[0]
        if len(self.paths) == len(gradients):
            return tuple(gradients)
        by_path = dict(zip(self.chosen, gradients, strict=True))
        return tuple(copy.deepcopy(by_path[path]) for path in self.paths)
