import numpy as np
import pytest
from numpy.testing import assert_allclose

from opmill import normalize_gradients

EXPECTED = {
    "renormalize_l2_per_layer": ([[3 / 13, -4 / 13]], [12 / 13]),
    "renormalize_l2_per_param_type": ([[0.6, -0.8]], [1]),
    "clip_elementwise_absolute_value": ([[3, -4]], [6.5]),
    "clip_l2_per_layer": ([[1.5, -2]], [6]),
    "clip_l2_per_param_type": ([[3, -4]], [6.5]),
}


@pytest.mark.parametrize("mode", EXPECTED)
def test_each_layer_is_treated_alone(mode):
    layer = {"w": np.float32([[3, -4]]), "b": np.float32([12])}
    layers = normalize_gradients({"one": layer, "zero": {"w": np.zeros(2)}, "bare": {}}, mode, 6.5)
    for result in (layers["one"], normalize_gradients(layer, mode, threshold=6.5)):
        for name, expected in zip("wb", EXPECTED[mode], strict=True):
            assert_allclose(result[name], np.float32(expected), rtol=1e-6, strict=True)
            assert not np.shares_memory(result[name], layer[name])
    assert (layers["zero"]["w"].tolist(), layers["bare"]) == ([0, 0], {})
    assert layer["b"] == 12


@pytest.mark.parametrize("size", [1e-200, 1e308])
def test_extreme_norms(size):
    result = normalize_gradients({"w": np.full(3, size), "b": size}, "renormalize_l2_per_layer")
    assert_allclose([*result["w"], result["b"]], 0.5)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (({}, "clip"), ValueError, "clip_l2_per_layer"),
        (({}, "clip_l2_per_layer", -1), ValueError, "threshold"),
        (({"w": 1.0, "layer": {}}, "clip_l2_per_layer"), ValueError, "'w' is in none"),
        (({"w": np.arange(2)}, "clip_l2_per_layer"), TypeError, r"grads\['w'\]"),
        ((np.ones(2), "clip_l2_per_layer"), TypeError, "dict"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        normalize_gradients(*arguments)
