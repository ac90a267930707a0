"""What the sweep cannot reach: two infinities at once, an infinite upstream, and the checks."""

from math import inf

import numpy as np
import pytest

import opmill
from opmill import ops


@pytest.mark.parametrize("name", ["maximum", "minimum", "logaddexp"])
@pytest.mark.parametrize("infinity", [inf, -inf])
def test_equal_infinities_share_the_gradient(name, infinity):
    value, gradients = opmill.value_and_grad(getattr(ops, name), wrt=("x", "y"))(infinity, infinity)
    assert (value, gradients) == (infinity, (0.5, 0.5))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("relu", [-1.0]),
        ("relu6", [7.0]),
        ("hard_tanh", [-1.0]),
        ("abs", [0.0]),
        ("maximum", [1.0, 2.0]),
        ("minimum", [2.0, 1.0]),
        ("clip", [3.0, 0.0, 1.0]),
        ("where", [False, 1.0, 2.0]),
        ("absolute_difference", [1.0, 1.0]),
        ("hinge_loss", [1.0, 2.0]),
    ],
)
def test_an_ignored_input_is_safe_from_an_infinite_upstream(name, arguments):
    _, pullback = opmill.vjp(getattr(ops, name), *arguments)
    assert pullback(inf) == 0


@pytest.mark.parametrize(
    ("name", "attr", "values"),
    [
        ("huber_loss", "delta", [0, -1]),
        ("pseudo_huber_loss", "delta", [0, inf]),
        ("cauchy_loss", "scale", [0, inf]),
        ("pinball_loss", "quantile", [-0.1, 1.1]),
        ("expectile_loss", "expectile", [0, 1]),
        ("log_loss", "epsilon", [-1e-7]),
        ("sigmoid_cross_entropy", "label_smoothing", [-0.1, 1.1]),
        ("sigmoid_focal_loss", "gamma", [-1, inf]),
        ("sigmoid_focal_loss", "alpha", [-0.1, 1.1]),
        ("tweedie_loss", "power", [1, 2]),
        ("negative_binomial_loss", "dispersion", [0, inf]),
    ],
)
def test_an_attr_outside_its_range_is_refused(name, attr, values):
    for value in [*values, np.nan]:
        with pytest.raises(ValueError, match=f"{name}.*{attr}"):
            getattr(ops, name)([1.0], [0.5], **{attr: value})


@pytest.mark.parametrize(
    ("name", "arguments", "culprit"),
    [
        ("hinge_loss", [[-1], [0.5]], "labels"),
        ("squared_hinge_loss", [[0.5], [0.5]], "labels"),
        ("gaussian_nll", [[1], [0.5], [0.0]], "variance"),
    ],
)
def test_an_input_outside_its_range_is_refused(name, arguments, culprit):
    with pytest.raises(ValueError, match=f"{name}.*{culprit}"):
        getattr(ops, name)(*arguments)
