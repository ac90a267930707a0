"""Checks an op's derivatives against differences, and its examples against its formula."""

from __future__ import annotations

import math
import textwrap
from functools import partial

import numpy as np
from numpy.random import Generator

from opmill._differences import Mismatch, worst_mismatch
from opmill_codegen.algebra.calls import Call
from opmill_codegen.algebra.graph import Level, walk
from opmill_codegen.algebra.printing import format_formula
from opmill_codegen.algebra.syntax import FormulaError
from opmill_codegen.checking.branches import across_branches
from opmill_codegen.checking.frame import Arguments, Array, Frame, frame_of
from opmill_codegen.checking.noise import noise_in
from opmill_codegen.checking.references import reference
from opmill_codegen.checking.sampling import (
    NoSampleError,
    row_lengths,
    sample_arguments,
    sample_attrs,
)
from opmill_codegen.model import Example, Input, Location, OpSpec, derived_gradient

_POINTS = 3
_ROWS_FOR_BRANCHES = 24
_GROSS = 1e-3
_OPTIONS = ("keepdims", "weights", "reduction")
_EXAMPLE_TOLERANCE = 1e-5
_HELD = (
    "\n    it reaches an op's input whose `grad` is `null`; to hold a factor constant, "
    "pass it in as an input of its own"
)


def check_op(spec: OpSpec) -> list[str]:
    """The op's problems, each ready to print. Empty if it is sound."""
    if problem := _check_defaults(spec):
        return [problem]
    rng = np.random.default_rng(0)
    try:
        frames = _frames(spec, rng)
    except NoSampleError as error:
        return [f"{_at(spec.location)}: {error}"]
    problems = [_check_input(spec, entry, frames, rng) for entry in spec.inputs]
    return [problem for problem in problems if problem] + check_examples(spec)


def check_branches(spec: OpSpec) -> list[str]:
    """The problems of a sound op's written derivatives on the branches that `check_op` misses."""
    if not spec.definition.has_written_derivatives:
        return []
    rng = np.random.default_rng(0)
    try:
        valid = _frames(spec, rng, _ROWS_FOR_BRANCHES)[0]
    except NoSampleError:
        return []  # valid points are too rare to find so many
    valid = valid.having({"dout": rng.normal(size=valid.shape_at(spec.result_level))})
    problems = []
    for entry in spec.inputs:
        for what, derivative, mismatch_at in (
            ("gradient", spec.gradients.get(entry.name), _gradient_mismatch),
            ("Hessian", spec.hessians.get(entry.name), _hessian_mismatch),
        ):
            if derivative is None or not derivative.written:
                continue
            frame = across_branches(spec, entry, derivative.formula, valid, rng)
            if frame and (mismatch := mismatch_at(spec, entry, frame)) and _is_gross(mismatch):
                problems.append(_describe(spec, entry, frame, mismatch, what))
    return problems


def _is_gross(mismatch: Mismatch) -> bool:
    """Near a threshold, a sound formula may well cancel, or be a short series."""
    return abs(mismatch.analytic - mismatch.numerical) > _GROSS * (1e-3 + abs(mismatch.numerical))


def check_examples(spec: OpSpec) -> list[str]:
    return [problem for example in spec.examples if (problem := _check_example(spec, example))]


def _at(location: Location) -> str:
    return f"{location.file}:{location.line}:{location.column}"


def _check_defaults(spec: OpSpec) -> str | None:
    defaults = {attr.name: attr.default for attr in spec.attrs if attr.default is not None}
    frame = Frame(dict(defaults), (), ())
    for check in spec.checks:
        is_decided = check.condition.level is Level.CALL and set(check.subjects) <= defaults.keys()
        if is_decided and check.subjects and not frame.evaluate(check.condition, Level.CALL).all():
            values = ", ".join(f"{name} = {defaults[name]:g}" for name in check.subjects)
            return f"{_at(spec.location)}: {spec.name}: the default {values} fails `{check.text}`"
    return None


def _frames(spec: OpSpec, rng: Generator, rows: int = 3) -> list[Frame]:
    """Valid points: the first with the default attrs, which can hide a missing factor."""
    frames: list[Frame] = []
    failures = []
    axes = () if spec.axis is None else (1,)
    for length in row_lengths(spec):
        try:
            attrs = sample_attrs(spec, rng, defaults=not frames, row_size=length)
            arguments = sample_arguments(spec, (rows, length), axes, rng, attrs)
            frames.append(frame_of(spec, arguments, axes))
        except NoSampleError as error:
            failures.append(error)
        if len(frames) == _POINTS:
            break
    if not frames:
        raise failures[0]
    return frames


def _check_input(spec: OpSpec, entry: Input, frames: list[Frame], rng: Generator) -> str | None:
    if entry.name not in spec.gradients:
        return None
    for point in frames:
        frame = point.having({"dout": rng.normal(size=point.shape_at(spec.result_level))})
        if mismatch := _gradient_mismatch(spec, entry, frame):
            return _describe(spec, entry, frame, mismatch, "gradient")
        if entry.name in spec.hessians and (mismatch := _hessian_mismatch(spec, entry, frame)):
            return _describe(spec, entry, frame, mismatch, "Hessian")
    return None


def _gradient_mismatch(spec: OpSpec, entry: Input, frame: Frame) -> Mismatch | None:
    def forward(x: Array) -> Array:
        return frame.having({entry.name: x}).evaluate(spec.forward, spec.result_level)

    gradient = frame.evaluate_widening(spec.gradients[entry.name].formula, entry.node.level)
    noise = partial(noise_in, spec.forward, frame, spec.result_level)
    return worst_mismatch(forward, frame.values[entry.name], frame.values["dout"], gradient, noise)


def _hessian_mismatch(spec: OpSpec, entry: Input, frame: Frame) -> Mismatch | None:
    point, level = frame.values[entry.name], entry.node.level

    def moved_gradient(x: Array) -> Array:
        """Only the elements of the gradient whose own input has moved, which gives the diagonal."""
        moved = frame.having({entry.name: x}).evaluate(formula, level)
        return np.where(x == point, gradient, moved)

    formula = spec.gradients[entry.name].formula
    gradient = frame.evaluate(formula, level)
    hessian = frame.evaluate_widening(spec.hessians[entry.name].formula, level)
    return worst_mismatch(
        moved_gradient, point, 1.0, hessian, partial(noise_in, formula, frame, level)
    )


def _describe(spec: OpSpec, entry: Input, frame: Frame, mismatch: Mismatch, what: str) -> str:
    written = (spec.gradients if what == "gradient" else spec.hessians)[entry.name].written
    verdict = "cannot be confirmed" if math.isnan(mismatch.numerical) else "is wrong"
    # Rows run along the last axis.
    index = mismatch.index if spec.axis is None else mismatch.index[:-1]
    point = ", ".join(
        f"{name} = {_format(value[index] if np.ndim(value) else value)}"
        for name, value in frame.values.items()
    )
    source = f"`{written}`" if written else "the derived formula"
    if what == "Hessian":
        source += " times dout"
    element = "" if spec.axis is None else f" (element {mismatch.index[-1]} of the row)"
    return (
        f"{_at(spec.location)}: {spec.name}: the {what} of `{entry.name}` {verdict}\n"
        f"    at {point}{element}\n"
        f"    {source} gives {mismatch.analytic:.9g}\n"
        f"    the numerical value is {mismatch.numerical:.9g}"
        f"{_derived(spec, entry) if what == 'gradient' else ''}"
        f"{_HELD if not written and _is_held_by_a_callee(spec, entry) else ''}"
    )


def _is_held_by_a_callee(spec: OpSpec, entry: Input) -> bool:
    return any(
        parameter in call.function.held and entry.node in walk([argument])
        for call in walk([spec.definition.body])
        if isinstance(call, Call)
        for parameter, argument in call.function.bind(call.args).items()
    )


def _format(value: object) -> str:
    return np.array2string(np.asarray(value), precision=6, separator=", ", threshold=20)


def _derived(spec: OpSpec, entry: Input) -> str:
    try:
        text = format_formula(derived_gradient(spec, entry.name), spec.value_names)
    except FormulaError:
        return ""
    return f"\n    the derived formula is\n{textwrap.indent(text, ' ' * 8)}"


def _check_example(spec: OpSpec, example: Example) -> str | None:
    arguments: Arguments = dict(example.arguments)
    axis = arguments.pop("axis", "default")
    options = {key: arguments.pop(key) for key in _OPTIONS if key in arguments}
    heading = f"{_at(example.location)}: {spec.name}: this example"
    try:
        frame = frame_of(spec, arguments, axis)
        result = reference(spec, arguments, axis, **options)
    except ValueError as error:
        return f"{heading} has shapes or axes that do not fit: {error}"
    for entry in spec.inputs:
        if entry.name in arguments and entry.rank not in (None, np.ndim(arguments[entry.name])):
            return f"{heading} must give `{entry.name}` rank {entry.rank}"
    may_be_masked = not np.all(options.get("weights", 1))
    for check in spec.checks:
        level = check.condition.level
        skipped = may_be_masked and level > Level.CALL
        if not skipped and not frame.evaluate(check.condition, level).all():
            return f"{heading} fails the check `{check.text}`"
    if matches_example(result, example):
        return None
    if (shape := np.asarray(example.out).shape) != result.shape:
        return f"{heading} expects the shape {shape}, but the result has {result.shape}"
    return f"{heading} expects {example.out}, but the formula gives {result.tolist()}"


def matches_example(result: Array, example: Example) -> bool:
    expected = np.asarray(example.out, dtype=np.float64)
    floor = np.where(expected == 0, 1e-12, 0)
    return expected.shape == result.shape and np.allclose(
        result, expected, _EXAMPLE_TOLERANCE, floor, equal_nan=True
    )
