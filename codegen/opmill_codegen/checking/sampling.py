"""Seeded points where an op is valid, and points where one of its checks fails."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from opmill_codegen.algebra.graph import ROW_SIZE, Level, Node, apply, walk
from opmill_codegen.algebra.simplify import is_finite_constant
from opmill_codegen.checking.frame import Arguments, Array, Frame, frame_of
from opmill_codegen.model import Check, Input, OpSpec

_DEFAULT_RANGE = (-2.0, 2.0)
_ROW_LENGTHS = (5, 3, 4, 2, 6, 8, 1, 10, 16)
_LONGEST_ROW = 10_000
_ROUNDS = 200
_PATIENCE = 6


class NoSampleError(ValueError):
    """No valid point was found."""


@dataclass
class _Search:
    """Keeps to one strategy of drawing for as long as it mends a condition's failures."""

    strategy: int = 0
    failures: float = np.inf
    stalls: int = 0

    def next_strategy(self, failures: int) -> int:
        # Among many elements, one round without progress is not bad luck.
        cost = _PATIENCE if failures > 200 else 1
        self.stalls = 0 if failures < 0.95 * self.failures else self.stalls + cost
        self.failures = failures
        if self.stalls >= _PATIENCE:
            self.strategy, self.stalls = self.strategy + 1, 0
        return self.strategy


def row_lengths(spec: OpSpec) -> list[int]:
    """Those to try: short ones, then any that a check such as `row_size == 24` suggests."""
    conditions = [check.condition for check in spec.checks if "row_size" in check.subjects]
    marks = [*_landmarks(conditions), *(attr.default or 0 for attr in spec.attrs if conditions)]
    suggested = [int(mark) + step for mark in marks if 1 < mark <= _LONGEST_ROW for step in (0, 1)]
    return list(dict.fromkeys([*_ROW_LENGTHS, *suggested]))


def sample_attrs(
    spec: OpSpec, rng: Generator, *, defaults: bool = False, row_size: int = 5
) -> dict[str, float]:
    """Attrs that pass their checks: all drawn, or with `defaults` only the required ones."""
    conditions = [it.condition for it in spec.checks if it.condition.level <= Level.CALL]
    fixed = {it.name: it.default for it in spec.attrs if defaults and it.default is not None}
    landmarks = [1.0, *_landmarks(conditions), *(it.default or 1 for it in spec.attrs)]
    for attempt in range(10 * _ROUNDS):
        drawn = {it.name: _draw_attr(it.default, landmarks, attempt, rng) for it in spec.attrs}
        frame = Frame(drawn | fixed, (0,), (row_size,))
        relevant = (it for it in conditions if _names(it) & (drawn.keys() - fixed.keys()))
        if all(frame.evaluate(condition, Level.CALL) for condition in relevant):
            return drawn | fixed
    raise NoSampleError(f"{spec.name}: found no attrs that pass the checks")


def _draw_attr(
    default: float | None, landmarks: list[float], attempt: int, rng: Generator
) -> float:
    if attempt < 20:
        centre = default if default and np.isfinite(default) else 1.0
        return centre * rng.uniform(0.3, 1.7)
    low, high = np.nan_to_num(rng.choice(landmarks, 2), posinf=1, neginf=-1)
    choices = [low, low + (high - low) * rng.random(), low + rng.uniform(-2, 2)]
    return float(rng.choice(choices))


def sample_arguments(
    spec: OpSpec,
    shape: tuple[int, ...],
    axes: tuple[int, ...],
    rng: Generator,
    attrs: Mapping[str, float] | None = None,
) -> Arguments:
    """Inputs and attrs for a call that passes every check and has a finite result."""
    axes = tuple(sorted(axis % len(shape) for axis in axes))
    frame = Frame({}, axes, shape)
    row_size = int(frame.evaluate(ROW_SIZE, Level.CALL))
    options = sample_attrs(spec, rng, defaults=True, row_size=row_size) | dict(attrs or {})
    inputs = {it.name: _draw(it, frame, 0, [], rng) for it in spec.inputs}
    frame = frame.having(options | inputs)
    conditions = [check.condition for check in spec.checks]
    # A bad element spoils its whole row, so first mend the arguments of the reductions.
    terms = [node.args[0] for node in walk([spec.forward]) if node.kind in ("sum", "prod")]
    conditions += [apply("logical_not", apply("isnan", term)) for term in terms]
    conditions.append(apply("isfinite", spec.forward))
    if 0 in shape:
        conditions = []
    landmarks = [0.0, 1.0, *_landmarks([check.condition for check in spec.checks])]
    searches = {condition: _Search() for condition in conditions}
    for _ in range(_ROUNDS):
        failure = _first_failure(frame, conditions)
        if failure is None:
            return options | {it.name: _for_caller(it, inputs[it.name], axes) for it in spec.inputs}
        condition, failed = failure
        names = _names(condition)
        if names.isdisjoint(inputs):
            break
        strategy = searches[condition].next_strategy(int(np.count_nonzero(failed)))
        for entry in spec.inputs:
            if entry.name in names:
                fresh = _draw(entry, frame, strategy, landmarks, rng)
                spoilt = failed.any(axes, keepdims=True) if entry.per_row else failed
                np.copyto(inputs[entry.name], fresh, where=spoilt)
    raise NoSampleError(
        f"{spec.name}: found no point of shape {shape} that passes the checks with a finite "
        "result; give the inputs a `sample: [low, high]`"
    )


def violating_arguments(
    spec: OpSpec, check: Check, shape: tuple[int, ...], axes: tuple[int, ...], rng: Generator
) -> Arguments | None:
    """Arguments that fail `check`, and if possible no other. None if none are found."""
    valid = sample_arguments(spec, shape, axes, rng)
    marks = [0.0, *_landmarks([check.condition]), float(np.prod([shape[axis] for axis in axes]))]
    trials = [mark + offset for mark in marks for offset in (0, -1, 1, 0.5, -1e3, 1e3)]
    candidates = [
        valid | {name: _with_first(valid[name], trial, whole=whole)}
        for whole in (False, True)
        for name in check.subjects
        if name in valid
        for trial in (*trials, np.inf, np.nan)
        if np.isfinite(trial) or np.asarray(valid[name]).dtype.kind == "f"
    ]
    if "row_size" in check.subjects:
        candidates += [_with_row_length(spec, valid, axes, length) for length in range(4)]
    fallback = None
    for candidate in candidates:
        frame = frame_of(spec, candidate, axes)
        failed = [
            it for it in spec.checks if not frame.evaluate(it.condition, it.condition.level).all()
        ]
        if failed == [check]:
            return candidate
        if check in failed:
            fallback = fallback or candidate
    return fallback


def _with_first(value: Array | float, first: float, *, whole: bool) -> Array | float:
    if not isinstance(value, np.ndarray):
        return float(first)
    changed = value.copy()
    changed.flat[: None if whole else 1] = first
    return changed


def _with_row_length(
    spec: OpSpec, arguments: Arguments, axes: tuple[int, ...], length: int
) -> Arguments:
    resized = dict(arguments)
    for name in (entry.name for entry in spec.inputs if not entry.per_row):
        for axis in axes:
            resized[name] = resized[name].take(np.arange(length), axis, mode="wrap")
    return resized


def _first_failure(frame: Frame, conditions: list[Node]) -> tuple[Node, Array] | None:
    for condition in conditions:
        holds = frame.evaluate(condition, Level.ELEMENT)
        if not holds.all():
            return condition, ~holds
    return None


def _draw(
    entry: Input, frame: Frame, strategy: int, landmarks: list[float], rng: Generator
) -> Array:
    """Later strategies serve checks that uniform draws from the range rarely pass."""
    shape = frame.shape_at(entry.node.level)
    row_size = max(int(frame.evaluate(ROW_SIZE, Level.CALL)), 1)
    low, high = entry.sample or _DEFAULT_RANGE
    if entry.dtype == "bool":
        return np.asarray(rng.integers(0, 2, shape), dtype=bool)
    if entry.dtype == "integer" and entry.per_row and not entry.sample and strategy % 2 == 0:
        return np.asarray(rng.integers(0, row_size, shape))
    values = np.asarray(rng.uniform(low, high, shape))
    match strategy % 6:
        case 1 if not entry.sample:
            values = np.asarray(rng.random(shape))
        case 2 if not entry.sample:
            values = rng.choice(landmarks, shape) + values
        case 3:
            values = rng.choice(landmarks, shape)
        case 4:
            values = np.round(np.abs(values) if low < 0 else values)
        case 5 if frame.axes:
            values = np.abs(values) / np.abs(values).sum(frame.axes, keepdims=True)
    return np.array(np.round(values), np.int64) if entry.dtype == "integer" else np.array(values)


def _for_caller(entry: Input, array: Array, axes: tuple[int, ...]) -> Array:
    return array.squeeze(axes) if entry.per_row else array


def _names(node: Node) -> set[str]:
    return {inner.name for inner in walk([node])}


def _landmarks(conditions: list[Node]) -> list[float]:
    return [node.value for node in walk(conditions) if is_finite_constant(node)]
