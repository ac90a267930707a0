"""Any loss as a custom objective for LightGBM and XGBoost. Neither library is imported here."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, Protocol, get_args

import numpy as np

from opmill import ops
from opmill._best_constant import best_constant
from opmill._score_loss import ScoreLoss
from opmill._signature import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

__all__ = ["HessianPolicy", "Objective"]

HessianPolicy = Literal["absolute", "unit", "exact"]

_METRIC = "loss"
_NEGLIGIBLE = 1e-16


class _Data(Protocol):
    """A `lightgbm.Dataset` or an `xgboost.DMatrix`."""

    def get_label(self) -> Any: ...
    def get_weight(self) -> Any: ...


class Objective:
    """A loss as a booster's objective. The booster's predictions are then raw scores.

    Pass the object itself to the scikit-learn interfaces, and its method `lightgbm` or `xgboost`
    to the native ones.

    Args:
        loss: An op that is a loss.
        hessian_policy: What the booster is given for a Hessian. "absolute" keeps positive values,
            flips negative ones, and takes 1 where the loss is straight. "unit" always takes 1.
            "exact" changes nothing. An example's weight multiplies each.
        hessian_scale: A factor on the Hessian, after the policy.
        wrt: The input that gets the scores, if the loss leaves that open.
        **options: The loss's attrs, and any inputs beside the labels and the scores.
    """

    def __init__(
        self,
        loss: Callable[..., Any],
        /,
        *,
        hessian_policy: HessianPolicy = "absolute",
        hessian_scale: float = 1.0,
        wrt: int | str | None = None,
        **options: Any,
    ) -> None:
        if hessian_policy not in get_args(HessianPolicy):
            raise ValueError(
                f"Objective: hessian_policy is {hessian_policy!r}; "
                f"it must be one of {get_args(HessianPolicy)}"
            )
        if not 0 < hessian_scale < math.inf:
            raise ValueError(
                f"Objective: hessian_scale is {hessian_scale}; it must be positive and finite"
            )
        self.hessian_policy, self.hessian_scale = hessian_policy, float(hessian_scale)
        self._loss = ScoreLoss(loss, wrt, options)

    def __repr__(self) -> str:
        settings = {"hessian_policy": self.hessian_policy, "hessian_scale": self.hessian_scale}
        listed = [f"{name}={value!r}" for name, value in (self._loss.options | settings).items()]
        return f"Objective({self._loss.name}, {', '.join(listed)})"

    # LightGBM counts these parameters, and XGBoost looks for the last one's name.
    def __call__(
        self, labels: ArrayLike, scores: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """Each score's gradient and Hessian, weighted and not averaged."""
        examples, scores = self._loss.read(labels, scores, sample_weight)
        gradient, hessian = self._loss.derivatives(examples, scores)
        weights = 1.0 if examples.weights is None else examples.weights
        _apply_policy(self.hessian_policy, gradient, hessian, weights)
        if self.hessian_scale != 1:
            hessian *= self.hessian_scale
        self._check_finite(gradient, hessian, scores)
        return gradient, hessian

    def lightgbm(self, scores: Array, data: _Data) -> tuple[Array, Array]:
        """For the `objective` parameter of `lightgbm.train`."""
        return self(data.get_label(), scores, data.get_weight())

    def xgboost(self, scores: Array, data: _Data) -> tuple[Array, Array]:
        """For `obj` in `xgboost.train`."""
        return self(data.get_label(), scores, _xgboost_weights(data))

    def loss(
        self, labels: ArrayLike, scores: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """The weighted mean loss. Also the `eval_metric` for XGBoost's scikit-learn interface."""
        examples, scores = self._loss.read(labels, scores, sample_weight)
        return float(self._loss.prepare(examples, scores, "mean_by_weight").value())

    def lightgbm_metric(self, scores: Array, data: _Data) -> tuple[str, float, bool]:
        """For `feval` in `lightgbm.train`."""
        return self.lightgbm_sklearn_metric(data.get_label(), scores, data.get_weight())

    def lightgbm_sklearn_metric(
        self, labels: ArrayLike, scores: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> tuple[str, float, bool]:
        """For `eval_metric` in the `fit` of LightGBM's scikit-learn interface."""
        return _METRIC, self.loss(labels, scores, sample_weight), False

    def xgboost_metric(self, scores: Array, data: _Data) -> tuple[str, float]:
        """For `custom_metric` in `xgboost.train`."""
        return _METRIC, self.loss(data.get_label(), scores, _xgboost_weights(data))

    def init_score(
        self, labels: ArrayLike, weights: ArrayLike | None = None, *, num_class: int | None = None
    ) -> Any:
        """The constant score with the least loss: a float, or an array with one for each class.

        `num_class` is needed only where the labels and the loss do not show it.
        """
        shape = self._loss.shape_of_scores(labels, num_class)
        examples, _ = self._loss.read(labels, np.broadcast_to(0.0, shape), weights)
        best = best_constant(self._loss, examples, shape)
        return best if best.ndim else float(best)

    def _check_finite(self, gradient: Array, hessian: Array, scores: Array) -> None:
        if not all(math.isfinite(ops.norm_max(values)) for values in (gradient, hessian)):
            place = tuple(np.argwhere(~(np.isfinite(gradient) & np.isfinite(hessian)))[0])
            raise ValueError(
                f"{self._loss.name}: example {place[0]} has gradient {gradient[place]} and Hessian "
                f"{hessian[place]} at the score {scores[place]}, which would ruin the trees. Check "
                "its label and weight, start from init_score, or limit steps with max_delta_step"
            )


def _xgboost_weights(data: _Data) -> Array | None:
    weights: Array = data.get_weight()
    return weights if weights.size else None


def _apply_policy(
    policy: HessianPolicy, gradient: Array, hessian: Array, weights: Array | float
) -> None:
    """In ops, as NumPy's choices by a mask would take many times as long as the loss itself."""
    if policy == "exact" or not hessian.size:
        return
    if policy == "absolute" and _make_positive(hessian):
        return
    weights = np.asarray(weights, hessian.dtype)
    if weights.size == 1:
        weights = weights.reshape(())
    elif weights.ndim == 1 and hessian.ndim == 2:
        weights = weights[:, np.newaxis]
    if policy == "unit":
        ops.abs(np.broadcast_to(weights, hessian.shape), out=hessian)
        return
    # An example that is already level, such as one beyond a margin, must not hold back the others.
    stand_ins, is_level = ops.abs(weights), gradient == 0
    if is_level.any():
        stand_ins = ops.where(is_level, ops.multiply(stand_ins, _NEGLIGIBLE), stand_ins)
    ops.where(hessian == 0, stand_ins, hessian, out=hessian)


def _make_positive(hessian: Array) -> bool:
    """Flip its negative values. False if it also has zeros."""
    least = ops.min(hessian)
    if least < 0:
        least = ops.min(ops.abs(hessian, out=hessian))
    return bool(least > 0)
