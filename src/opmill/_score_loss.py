"""A loss as a function of a booster's scores, with labels and weights as boosters hold them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from opmill._call import Call
from opmill._dtypes import check_dtype
from opmill._intake import plain_array
from opmill._op import op_behind
from opmill._signature import Arguments, Array, Input, Shape

_LABEL_NAMES = ("labels", "targets")
_NOT_OPTIONS = {"weights", "reduction", "keepdims", "out"}


class Examples(NamedTuple):
    """Labels and weights in the shapes and dtypes that the loss takes."""

    labels: Array
    weights: Array | None


class ScoreLoss:
    """Scores have one row for each example: their shape is (n,), or (n, K) for K classes."""

    def __init__(
        self, function: Callable[..., Any], wrt: int | str | None, options: Mapping[str, Any]
    ) -> None:
        op = op_behind(function)
        if op is None or not op.signature.loss:
            given = repr(function) if op is None else op.signature.name
            raise TypeError(f"Objective: {given} is not a loss; it takes an op with `loss: true`")
        self.op, self.name, self.options = op, op.signature.name, dict(options)
        self.index = op.input_index(wrt)
        self.scores_input = op.signature.inputs[self.index]
        if taken := sorted(options.keys() & {*_NOT_OPTIONS, self.scores_input.name}):
            raise TypeError(f"{self.name}: {taken[0]} is not an option of an objective")
        if not op.kernels.offers(f"hess:{self.scores_input.name}"):
            raise ValueError(
                f"{self.name}: {self.scores_input.name} has no Hessian to boost with; write its "
                "`hess`. One that is left out is derived only for the loss's scores"
            )
        self.labels_input = self._labels_input()
        self._bind(None, None, None, "sum")

    def _labels_input(self) -> Input:
        filled = {*self.options, self.scores_input.name}
        free = [spec for spec in self.op.signature.inputs[:-1] if spec.name not in filled]
        named = [spec for spec in free if spec.name in _LABEL_NAMES]
        choices = named[:1] or [spec for spec in free if not spec.optional] or free
        if not choices:
            raise TypeError(f"{self.name}: no input is left for the labels")
        if len(choices) > 1:
            raise TypeError(
                f"{self.name}: any of {[spec.name for spec in choices]} could take the labels; "
                "give the others to Objective by keyword"
            )
        return choices[0]

    def _bind(self, labels: object, scores: object, weights: object, reduction: str) -> Arguments:
        given = {self.labels_input.name: labels, self.scores_input.name: scores}
        return self.op.bind(**given, **self.options, weights=weights, reduction=reduction)

    def prepare(self, examples: Examples, scores: Array, reduction: str) -> Call:
        return self.op.prepare(self._bind(examples.labels, scores, examples.weights, reduction))

    def derivatives(self, examples: Examples, scores: Array) -> tuple[Array, Array]:
        return self.prepare(examples, scores, "sum").gradient_and_hessian(self.index)

    def read(self, labels: object, scores: object, weights: object) -> tuple[Examples, Array]:
        scores = self._numbers("scores", scores)
        if scores.ndim != 2 and (self.op.signature.row_result or scores.ndim != 1):
            raise ValueError(
                f"{self.name}: the scores have shape {scores.shape}; they must have a row for each "
                "example, and a column for each class if the loss has rows. Is num_class set?"
            )
        scores = scores if scores.dtype.kind == "f" else scores.astype(np.float64)
        weights = None if weights is None else self._weights(weights, scores.shape)
        return Examples(self._labels(labels, scores, weights), weights), scores

    def shape_of_scores(self, labels: object, num_class: int | None) -> Shape:
        labels = np.atleast_1d(self._numbers("labels", labels))
        if num_class is not None:
            return len(labels), num_class
        if labels.ndim > 1 or not self.op.signature.row_result:
            return labels.shape
        if self.labels_input.per_row and self.labels_input.dtype != "integer":
            raise ValueError(f"{self.name}: say with num_class= how many scores an example has")
        return len(labels), int(np.max(labels, initial=0, where=np.isfinite(labels))) + 1

    def _numbers(self, name: str, value: object) -> Array:
        array = plain_array(self.name, name, value)
        check_dtype(self.name, Input(name, "numeric"), array)
        return array

    def _weights(self, given: object, shape: Shape) -> Array:
        weights = self._numbers("weights", given)
        spans_columns = len(shape) == 2 and not self.op.signature.row_result
        return weights[:, np.newaxis] if spans_columns and weights.ndim == 1 else weights

    def _labels(self, given: object, scores: Array, weights: Array | None) -> Array:
        labels, spec, shape = self._numbers("labels", given), self.labels_input, scores.shape
        if len(shape) == 2 and not spec.per_row and labels.ndim == 1:
            # XGBoost flattens the labels of several targets.
            if labels.size == shape[0] * shape[1]:
                labels = labels.reshape(shape)
            elif labels.size == shape[0]:
                classes = self._whole(labels, weights, 0, shape[1])
                # Laid out like the scores, which LightGBM gives column by column.
                labels = np.equal.outer(classes, range(shape[1]), out=np.empty_like(scores, bool))
        if spec.dtype == "integer" and labels.dtype.kind not in "iu":
            return self._whole(labels, weights, -(2**63), 2**63)
        if spec.dtype == "bool" and labels.dtype.kind != "b":
            return self._whole(labels, weights, 0, 2).astype(np.bool_)
        if spec.dtype == "float" and labels.dtype.kind != "f":
            return labels.astype(np.float64)
        return labels

    def _whole(self, labels: Array, weights: Array | None, start: int, stop: int) -> Array:
        with np.errstate(invalid="ignore"):
            whole = labels.astype(np.int64)
        is_bad = (whole != labels) | (whole < start) | (whole >= stop)
        if weights is not None and weights.size == labels.size:
            is_bad &= weights.reshape(labels.shape) != 0
        if is_bad.any():
            bounds = f" from 0 to {stop - 1}, as it names a class" if start == 0 else ""
            raise ValueError(
                f"{self.name}: the label of example {np.argwhere(is_bad)[0, 0]} is "
                f"{labels[is_bad][0]}; it must be a whole number{bounds}"
            )
        return whole
