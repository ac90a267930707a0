"""Gradient normalisation, in the modes of Deeplearning4j."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping
from typing import Any, Literal

from opmill import ops
from opmill._autodiff.trees import flatten, float_array, map_tree

Mode = Literal[
    "renormalize_l2_per_layer",
    "renormalize_l2_per_param_type",
    "clip_elementwise_absolute_value",
    "clip_l2_per_layer",
    "clip_l2_per_param_type",
]
_Change = Callable[[Any, float], Any]
_NAME = "normalize_gradients"


def _renormalize(gradient: Any, _: float) -> Any:
    return ops.normalize(gradient, axis=None)


def _clip_norm(gradient: Any, threshold: float) -> Any:
    return ops.clip_by_norm(gradient, axis=None, max_norm=threshold)


def _clip_elements(gradient: Any, threshold: float) -> Any:
    return ops.clip(gradient, -threshold, threshold)


def _per_layer(change: _Change) -> _Change:
    def together(layer: Any, threshold: float) -> Any:
        vector, unflatten = flatten(layer)
        return unflatten(change(vector, threshold))

    return together


def _per_array(change: _Change) -> _Change:
    return lambda layer, threshold: map_tree(lambda array, _: change(array, threshold), layer)


_MODES: dict[Mode, _Change] = {
    "renormalize_l2_per_layer": _per_layer(_renormalize),
    "renormalize_l2_per_param_type": _per_array(_renormalize),
    "clip_elementwise_absolute_value": _per_array(_clip_elements),
    "clip_l2_per_layer": _per_layer(_clip_norm),
    "clip_l2_per_param_type": _per_array(_clip_norm),
}


def normalize_gradients(
    grads: Mapping[Any, Any], mode: Mode, threshold: float = 1.0
) -> dict[Any, Any]:
    """New gradients, rescaled or clipped. `grads` is one layer (name to array) or a dict of them.

    The `renormalize` modes scale to a Euclidean norm of 1, and the `clip` modes to at most
    `threshold`. A zero gradient stays zero.
    """
    if mode not in _MODES:
        raise ValueError(f"{_NAME}: mode is {mode!r}; it must be one of {tuple(_MODES)}")
    if not isinstance(threshold, numbers.Real):
        raise TypeError(f"{_NAME}: threshold is {threshold!r}; it must be a number")
    if not threshold > 0:
        raise ValueError(f"{_NAME}: threshold is {threshold!r}; it must be positive")
    if not isinstance(grads, Mapping):
        raise TypeError(f"{_NAME}: grads is of type {type(grads).__name__}; it must be a dict")

    def normalized(layer: Mapping[Any, Any], path: str) -> Any:
        arrays = map_tree(lambda leaf, place: float_array(_NAME, place, leaf), dict(layer), path)
        return _MODES[mode](arrays, float(threshold))

    loose = [name for name, value in grads.items() if not isinstance(value, Mapping)]
    if len(loose) == len(grads):
        return dict(normalized(grads, "grads"))
    if loose:
        raise ValueError(f"{_NAME}: grads holds layers, but {loose[0]!r} is in none; put it in one")
    return {name: normalized(layer, f"grads[{name!r}]") for name, layer in grads.items()}
