"""Arguments are bound as Python would bind them, on a repeated call as on the first."""

import numpy as np
import pytest

import opmill
from opmill import ops

X = np.random.default_rng(0).normal(size=(3, 20))
SCALE, BIAS = X[0] + 2, X[1]
WAYS_TO_CALL = {
    "value": ops.huber_loss,
    "value_and_grad": lambda *a, **k: opmill.value_and_grad(ops.huber_loss)(*a, **k)[0],
    "vjp": lambda *a, **k: opmill.vjp(ops.huber_loss, *a, **k)[0],
}
each_way = pytest.mark.parametrize("call", WAYS_TO_CALL.values(), ids=WAYS_TO_CALL)


@each_way
@pytest.mark.parametrize(
    ("args", "kwargs", "expected"),
    [
        ((), {}, 3.5),
        ((np.array([2.0, 2.0]),), {}, 7),
        ((), {"weights": 3.0}, 10.5),
        ((), {"delta": 2.0}, 6),
        ((), {"reduction": "sum", "delta": 2, "weights": 3.0}, 36),
        ((), {"".join(["del", "ta"]): 2.0}, 6),
        ((np.float32(3),), {"delta": np.float16(2)}, 18),
        ((), {"weights": np.True_, "delta": np.uint8(2)}, 6),
    ],
)
def test_options_reach_their_places_and_leave_the_defaults_alone(call, args, kwargs, expected):
    labels, predictions = np.zeros(2), np.full(2, 4.0)
    for _ in range(3):
        assert call(labels, predictions, *args, **kwargs) == expected
        assert call(predictions=predictions, labels=labels) == 3.5


@each_way
@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((X,), {}, "missing .* 'predictions'"),
        ((), {"predictions": X}, "missing .* 'labels'"),
        ((X, X, X, 1.0), {}, "takes from 2 to 3 positional"),
        ((X, X), {"labels": X}, "multiple values for argument 'labels'"),
        ((X, X), {"axis": 0}, "unexpected keyword argument 'axis'"),
    ],
)
def test_a_call_that_does_not_fit_is_an_ordinary_type_error(call, args, kwargs, message):
    call(X, X)
    with pytest.raises(TypeError, match=rf"huber_loss\(\) .*{message}"):
        call(*args, **kwargs)


def test_a_number_given_by_position_is_the_weight():
    assert ops.huber_loss(0.0, 1.0, 2.0) == 2 * ops.huber_loss(0.0, 1.0)


def test_a_required_option_is_missed_even_after_a_call_that_gave_it():
    opmill.vjp(ops.norm_p, X, p=3)[1](1.0)
    with pytest.raises(TypeError, match=r"missing .* 'p'"):
        ops.norm_p(X)
    with pytest.raises(TypeError, match=r"missing .* 'p'"):
        opmill.vjp(ops.norm_p, X)


@pytest.mark.parametrize("wrt", [(2, 0, 1), ("bias", "x"), (1,), (0, "x"), (), (np.int8(1), None)])
def test_several_gradients_come_in_the_order_of_wrt(wrt):
    def gradients(wrt):
        return opmill.vjp(ops.layer_norm, X, SCALE, bias=BIAS, wrt=wrt)[1](X[::-1].copy())

    expected = [gradients(each) for each in wrt]
    for _ in range(2):
        several = gradients(wrt)
        assert type(several) is tuple
        for gradient, alone in zip(several, expected, strict=True):
            np.testing.assert_array_equal(gradient, alone, strict=True)


@pytest.mark.parametrize("wrt", [0.0, -1, 1, "y", (0.0,), ((0,),), [0]])
def test_a_wrong_wrt_is_refused_after_a_right_one(wrt):
    opmill.vjp(ops.norm2, X, wrt=0)[1](1.0)
    with pytest.raises(LookupError, match="wrt"):
        opmill.vjp(ops.norm2, X, wrt=wrt)
