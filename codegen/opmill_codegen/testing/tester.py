"""Tests of one compiled op against its spec."""

from __future__ import annotations

import importlib
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any
from unittest import SkipTest

import numpy as np

import opmill
from opmill._differences import Mismatch, worst_mismatch
from opmill_codegen.checking import reference, reference_vjp
from opmill_codegen.checking.checker import matches_example
from opmill_codegen.checking.frame import Array
from opmill_codegen.checking.noise import MEAN_ERROR
from opmill_codegen.model import Derivative, OpSpec, parameters_of
from opmill_codegen.rendering.package import CATALOGUE_PACKAGE
from opmill_codegen.rendering.planned_tests import differentiable_inputs, inputs_with_hessians
from opmill_codegen.spec.loader import load_specs
from opmill_codegen.testing import layouts
from opmill_codegen.testing.cases import Case, Cases
from opmill_codegen.testing.rounding import Reference, Rounding

_WRONG_DTYPES = {"float": np.int64, "numeric": complex, "integer": float, "bool": float}
_BY_COUNT = "mean_by_nonzero_weight_count"

Result = tuple[str, Array, Reference]
"""What it is, what the kernel gave, and how NumPy works it out."""


@cache
def _specs_in(package: Path) -> dict[str, OpSpec]:
    files = load_specs([package / "specs"], catalogue=package.name != CATALOGUE_PACKAGE)
    return {op.name: op for file in files for op in file.ops}


class Tester:
    """Each method raises AssertionError if the op fails it. `folder` holds the package."""

    __test__ = False

    def __init__(self, package: str, name: str, folder: Path | None = None) -> None:
        self._package, self._name, self._folder = package, name, folder
        self._tiny_cases = cache(self._draw_tiny_cases)

    @cached_property
    def _module(self) -> Any:
        if self._folder is not None and str(self._folder) not in sys.path:
            sys.path.insert(0, str(self._folder))
        return importlib.import_module(self._package)

    @cached_property
    def function(self) -> Any:
        return getattr(self._module, self._name)

    @cached_property
    def spec(self) -> OpSpec:
        return _specs_in(Path(self._module.__file__).parent)[self._name]

    def kernels(self) -> None:
        """Values, gradients and Hessians match NumPy's, in both dtypes and every schedule."""
        rng = _seeded()
        cases, rounding = Cases(self.spec, rng), Rounding(self.spec, rng)
        chosen = [
            *self._tiny_cases(),
            *cases.valid(layouts.threshold_layouts(self.spec)),
            *cases.valid(layouts.large_layouts(self.spec), broadcast=False),
        ]
        for case in chosen:
            for dtype in (np.float32, np.float64):
                self._compare(case.in_dtype(dtype), dtype, rounding)

    def gradient(self, name: str) -> None:
        """The gradient matches central differences of the op, for a random upstream gradient."""
        rng = _seeded()

        def mismatch(case: Case) -> Mismatch | None:
            def moved(point: Array) -> Any:
                return self.function(**case.having(name, point).keywords)

            value, pullback = opmill.vjp(self.function, wrt=name, **case.keywords)
            upstream = rng.normal(size=np.shape(value))
            noise = partial(self._noise, _value_reference, case)
            return worst_mismatch(moved, case.keywords[name], upstream, pullback(upstream), noise)

        cases = [case for case in self._tiny_cases(rounds=3) if self._can_vary(name, case)]
        self._confirm(f"the gradient of {name}", self.spec.gradients.get(name), cases, mismatch)

    def hessian(self, name: str) -> None:
        """The Hessian's diagonal matches central differences of the gradient."""

        def mismatch(case: Case) -> Mismatch | None:
            def moved_elements(point: Array) -> Any:
                moved = self._gradient_and_hessian(name, case.having(name, point))[0]
                return np.where(point == case.keywords[name], gradient, moved)

            gradient, hessian = self._gradient_and_hessian(name, case)
            noise = partial(self._noise, _sum_reference(name), case)
            return worst_mismatch(moved_elements, case.keywords[name], 1.0, hessian, noise)

        cases = [case for case in self._tiny_cases() if self._has_hessian(name, case)]
        if not cases:
            raise SkipTest(f"{name} is always broadcast, and so has no Hessian")
        self._confirm(f"the Hessian of {name}", self.spec.hessians[name], cases, mismatch)

    def example(self, index: int) -> None:
        example = self.spec.examples[index]
        result = self.function(**example.arguments)
        if not matches_example(result, example):
            raise self._failure(f"example {index + 1} expects {example.out}, but got {result}")

    def failed_check(self, index: int) -> None:
        check = self.spec.checks[index]
        sampler = Cases(self.spec, _seeded())
        cases = list(sampler.violating(check, layouts.tiny_layouts(self.spec)))
        cases = cases or list(sampler.violating(check, layouts.unusual_layouts(self.spec)))
        if not cases:
            raise SkipTest(f"no arguments were found that fail `{check.text}`")
        for case in cases:
            with self._refusal(ValueError, " needs ", case):
                self.function(**case.keywords)

    def wrong_dtypes(self) -> None:
        valid = self._tiny_cases()[0]
        for spec in self.spec.inputs:
            wrong = valid.arguments[spec.name].astype(_WRONG_DTYPES[spec.dtype])
            case = valid.having(spec.name, wrong)
            with self._refusal(TypeError, f"{spec.name} has dtype", case):
                self.function(**case.keywords)

    def wrong_rank(self, name: str) -> None:
        valid = self._tiny_cases()[0]
        case = valid.having(name, valid.arguments[name][np.newaxis])
        case = case.having("weights", None) if self.spec.loss else case
        with self._refusal(ValueError, "must have rank", case):
            self.function(**case.keywords)

    def no_gradient(self, name: str) -> None:
        case = self._tiny_cases()[0]
        with self._refusal(TypeError, f"{name} has no gradient", case):
            opmill.vjp(self.function, wrt=name, **case.keywords)

    def _draw_tiny_cases(self, rounds: int = 1) -> list[Case]:
        cases = Cases(self.spec, _seeded())
        found = list(cases.valid(layouts.tiny_layouts(self.spec) * rounds))
        found = found or list(cases.valid(layouts.unusual_layouts(self.spec)))
        if not found:
            raise self._failure("no valid call was found; give the inputs a `sample: [low, high]`")
        return found

    def _compare(self, case: Case, dtype: Any, rounding: Rounding) -> None:
        try:
            results = list(self._results(case, dtype))
        except ValueError as error:
            if rounding.may_fail_a_check(case, dtype):
                return
            raise self._failure(f"a valid call was refused: {error}", case) from error
        for what, actual, expected in results:
            if (problem := rounding.problem(actual, expected, case, dtype)) is not None:
                raise self._failure(f"in {dtype.__name__}, {what} {problem}", case)

    def _results(self, case: Case, dtype: Any) -> Iterator[Result]:
        value = self.function(**case.keywords)
        yield "the value", value, _value_reference
        upstream = np.asarray(_seeded().normal(size=np.shape(value)), dtype)
        names = [n for n in differentiable_inputs(self.spec) if case.keywords[n] is not None]
        choices: list[tuple[str, ...]] = [(name,) for name in names]
        parameters = tuple(spec.name for spec in parameters_of(self.spec))
        groups = (parameters,) if self.spec.loss else (parameters, tuple(names))
        choices += [group for group in groups if len(group) > 1]  # each may have a kernel together
        for wrt in choices:
            gradients = opmill.vjp(self.function, wrt=wrt, **case.keywords)[1](upstream)
            manner = ", taken with the others," if len(wrt) > 1 else ""
            for name, gradient in zip(wrt, gradients, strict=True):
                expected = _vjp_reference(self.spec, name, upstream)
                yield f"the gradient of {name}{manner}", gradient, expected
        for name in set(self.spec.scores) & set(self.spec.gradients) if not value.ndim else ():
            fused, gradient = opmill.value_and_grad(self.function, name)(**case.keywords)
            yield "the value that comes with the gradient", fused, _value_reference
            expected = _vjp_reference(self.spec, name, np.ones((), dtype))
            yield f"the gradient of {name} that comes with the value", gradient, expected
        for name in inputs_with_hessians(self.spec):
            if self._has_hessian(name, case):
                gradient, hessian = self._gradient_and_hessian(name, case)
                yield f"grad_and_hess's gradient of {name}", gradient, _sum_reference(name)
                yield f"the Hessian of {name}", hessian, _sum_reference(name, second=True)

    def _can_vary(self, name: str, case: Case) -> bool:
        """Moving a weight of 0 changes the non-zero count, which its gradient holds constant."""
        if case.keywords[name] is None:
            return False
        is_counted = name == "weights" and case.options["reduction"] == _BY_COUNT
        return not is_counted or bool(np.all(case.options[name]))

    def _has_hessian(self, name: str, case: Case) -> bool:
        """An input that is broadcast along the row has none."""
        frame = case.frame(self.spec)
        shape = np.broadcast_shapes(frame.values[name].shape, (1,) * len(frame.shape))
        per_row = any(spec.per_row for spec in self.spec.inputs if spec.name == name)
        return per_row or all(shape[axis] == frame.shape[axis] for axis in frame.axes)

    def _gradient_and_hessian(self, name: str, case: Case) -> tuple[Any, Any]:
        return opmill.grad_and_hess(self.function, name)(**_summed(self.spec, case).keywords)

    def _confirm(
        self,
        what: str,
        derivative: Derivative | None,
        cases: Iterable[Case],
        mismatch_of: Callable[[Case], Mismatch | None],
    ) -> None:
        """A case may lie wholly on kinks, where differences say nothing, but not every case."""
        confirmed = False
        for case in cases:
            mismatch = mismatch_of(case)
            if mismatch is None:
                confirmed = True
            elif not (math.isnan(mismatch.numerical) or self._is_excused(derivative, case)):
                raise self._failure(f"{what} is wrong: {mismatch}", case)
        if not confirmed:
            raise self._failure(f"{what} cannot be confirmed: no point was smooth and finite")

    def _noise(self, result: Reference, case: Case) -> Array:
        return Rounding(self.spec, _seeded(), jumps=False).noise(result, case)

    def _is_excused(self, derivative: Derivative | None, case: Case) -> bool:
        """Whether rounding swamps the differences. An exact comparison can seem so too, so a
        written formula is excused only in rows of one or two, where many statistics degenerate.
        """
        frame = case.frame(self.spec)
        is_short = bool(frame.axes) and math.prod(frame.shape[axis] for axis in frame.axes) <= 2
        if derivative is None or (derivative.written and not is_short):
            return False
        return Rounding(self.spec, _seeded()).is_singular(_value_reference, case)

    @contextmanager
    def _refusal(self, kind: type[Exception], words: str, case: Case) -> Iterator[None]:
        try:
            yield
        except kind as error:
            if self._name not in str(error) or words not in str(error):
                raise self._failure(f"the refusal has the wrong cause: {error}", case) from error
        else:
            raise self._failure(f"no {kind.__name__} was raised", case)

    def _failure(self, problem: str, case: Case | None = None) -> AssertionError:
        return AssertionError(f"{self._name}: {problem}" + (f"\n    for {case}" if case else ""))


def _seeded() -> np.random.Generator:
    return np.random.default_rng(0)


def _summed(op: OpSpec, case: Case) -> Case:
    return case.having("reduction", "sum") if op.loss else case


def _value_reference(op: OpSpec, case: Case) -> Array:
    return reference(op, case.arguments, **case.options)


def _vjp_reference(spec: OpSpec, name: str, upstream: Array) -> Reference:
    def gradient(op: OpSpec, case: Case) -> Any:
        exact = reference_vjp(op, case.arguments, name, upstream, **case.options)
        if name != "weights" or case.options["reduction"] != "mean_by_weight":
            return exact
        # Kernels subtract the mean from each example's loss. Another kernel found that mean, so
        # the formula's own errors need not cancel, and it rounds as the losses do besides.
        weights = case.options[name]
        weighted = _value_reference(op, case.having("reduction", "none"))
        error = case.arguments.get(MEAN_ERROR, 0) * np.abs(weighted).mean() / weights.mean()
        error += _value_reference(spec, case) - _value_reference(op, case)
        return exact + upstream * error / weights.sum()

    return gradient


def _sum_reference(name: str, *, second: bool = False) -> Reference:
    """The first or second derivative of the sum of the weighted results."""

    def derivative(op: OpSpec, case: Case) -> Array:
        formulas = replace(op, gradients=op.hessians) if second else op
        return reference_vjp(formulas, case.arguments, name, 1.0, **_summed(op, case).options)

    return derivative
