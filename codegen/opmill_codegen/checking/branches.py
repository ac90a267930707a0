"""Points on the branches that uniform draws miss, such as `y == 0`, or beyond a threshold of 10."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from opmill_codegen.algebra.graph import Level, Node, apply, walk
from opmill_codegen.algebra.simplify import is_condition
from opmill_codegen.checking.frame import Array, Frame
from opmill_codegen.model import Input, OpSpec

_CLAMPS = ("maximum", "minimum", "clip")
_REACH = 3
_MARK_SIZES = (0.01, 1000)
"""A step of the differences would span a branch that is narrower, or a wave that is further out."""


def across_branches(
    spec: OpSpec, varied: Input, derivative: Node, valid: Frame, rng: Generator
) -> Frame | None:
    """`valid`, with elements moved onto and beyond thresholds, wherever the op still allows that.

    None if the formulas have no threshold. The `varied` input stays off them: where kinks meet,
    differences can look smooth and yet disagree with a fair convention.
    """
    thresholds = _thresholds([spec.forward, derivative], valid)
    if not thresholds:
        return None
    least, greatest = _MARK_SIZES
    marks = sorted({0.0, 1.0, *(each for each in thresholds if least <= abs(each) <= greatest)})
    movable = [entry for entry in spec.inputs if entry.dtype != "bool"]
    tried = {entry: _scattered(entry, valid.values[entry.name], marks, rng) for entry in movable}
    np.copyto(tried[varied], valid.values[varied.name], where=np.isin(tried[varied], marks))
    conditions = [check.condition for check in spec.checks]
    conditions += [apply("isfinite", spec.forward), apply("isfinite", derivative)]
    moves = np.ones(valid.shape, bool)
    while True:
        frame = valid
        for entry, values in tried.items():
            chosen = moves.all(valid.axes, keepdims=True) if entry.per_row else moves
            frame = frame.having({entry.name: np.where(chosen, values, valid.values[entry.name])})
        failures = (moves & ~frame.evaluate(each, Level.ELEMENT) for each in conditions)
        failed = next((each for each in failures if each.any()), None)
        if failed is None:
            return frame
        moves &= ~failed


def _thresholds(roots: list[Node], frame: Frame) -> list[float]:
    choices = [node for node in walk(roots) if is_condition(node) or node.kind in _CLAMPS]
    fixed = {arg for node in choices for arg in node.args if arg.level <= Level.CALL < node.level}
    return [float(frame.evaluate(node, Level.CALL)) for node in fixed]


def _scattered(entry: Input, values: Array, marks: list[float], rng: Generator) -> Array:
    """Equal parts stay, lie on a mark, and lie within a few times a mark's distance from 0."""
    on_marks = rng.choice(marks, values.shape)
    around = on_marks * rng.uniform(-_REACH, _REACH, values.shape)
    drawn = np.choose(rng.integers(0, 3, values.shape), [values, on_marks, around])
    drawn = np.round(drawn) if entry.dtype == "integer" else drawn
    low, high = entry.sample or (-np.inf, np.inf)
    return np.where((low <= drawn) & (drawn <= high), drawn, values)
