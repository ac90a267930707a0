"""Parameters' gradients come in one pass, and a loss with them, as they would one by one."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opmill
from opmill._call import Call
from opmill._plan import REDUCTIONS

SPEC = """
student:
  loss: true
  inputs:
    y: float
    centre: {dtype: float, broadcast: true}
    scale: {dtype: float, broadcast: true, sample: [1, 3], check: scale > 0}
    freedom: {dtype: float, default: 4, sample: [1, 3]}
  let: {half: (freedom + 1) / 2}
  forward: log(scale) - lgamma(half) + half * log1p(((y - centre) / scale) ** 2 / freedom)
mixture:
  loss: true
  inputs:
    y: {dtype: numeric, per: row}
    logits: float
    centre: {dtype: float, broadcast: true}
  axis: -1
  forward: logsumexp(logits) - logsumexp(logits - (y - centre) ** 2)
decay:
  inputs: {time: numeric, height: float, rate: float, floor: float}
  forward: height * exp(-rate * time) + floor
"""
ALL = ("centre", "scale", "freedom")


@pytest.fixture(scope="module")
def pack(load_text):
    return load_text(SPEC)


def uniform(dtype, *shapes):
    rng = np.random.default_rng(0)
    return [np.asarray(rng.uniform(1, 3, shape), dtype) for shape in shapes]


def one_by_one(op, inputs, wrt, upstream, **options):
    call = op._op.prepare(op._op.bind(*inputs, **options))
    return [call.value(), *(call.gradient(op._op.input_index(name), upstream) for name in wrt)]


def check_together(op, inputs, wrt, **options):
    """Twice, as a call that has been planned takes another path."""
    value = op(*inputs, **options)
    upstream = np.full_like(value, 0.75)
    results = []
    for _ in range(2):
        value, pullback = opmill.vjp(op, *inputs, wrt=wrt, **options)
        results.append([value, *pullback(upstream)])
    if not value.ndim:
        value, gradients = opmill.value_and_grad(op, wrt)(*inputs, **options)
        results.append([value, *(0.75 * each for each in gradients)])
    expected = one_by_one(op, inputs, wrt, upstream, **options)
    for alone, *together in zip(expected, *results, strict=True):
        assert_array_equal(*together[:2], strict=True)
        assert type(together[0]) is type(together[1])
        for each in together:
            tolerance = 64 * np.finfo(alone.dtype).eps * np.abs(alone).max(initial=0)
            assert_allclose(each, alone, rtol=0, atol=tolerance, equal_nan=False, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("full", [(0, 3), (1, 1), (5, 3), (61, 47), (301, 77), (4001, 70)])
def test_parameters_that_are_broadcast_in_any_way(pack, full, dtype):
    shapes = [(), (1, 1), full[1:], (full[0], 1), full]
    for centre, scale in itertools.product(shapes, shapes[::2]):
        check_together(pack.student, uniform(dtype, full, centre, scale, ()), ALL)


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("size", [37, 20_001])
@pytest.mark.parametrize(
    "wrt", [ALL[::-1], ALL[:2], ALL[1:], ("scale",), ("scale", "scale"), ("y", "weights", *ALL)]
)
def test_any_choice_of_gradients_with_masked_examples(pack, wrt, size, reduction):
    for centre in ((), size):
        y, *parameters, weights = uniform(np.float32, size, centre, (), (), size)
        y[::5], weights[::5] = np.nan, 0
        check_together(pack.student, [y, *parameters, weights], wrt, reduction=reduction)


@pytest.mark.parametrize("full", [(5, 3), (301, 77), (4001, 70)])
@pytest.mark.parametrize("wrt", [("floor", "height", "rate"), ("height", "rate"), (0, 1, 2, 3)])
def test_an_op_that_is_no_loss(pack, full, wrt):
    for height, rate in itertools.product([(), full[1:], (full[0], 1), full], repeat=2):
        check_together(pack.decay, uniform(np.float32, full, height, rate, ()), wrt)


@pytest.mark.parametrize("full", [(7, 3), (3001, 5), (33, 700)])
@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_a_loss_with_rows(pack, full, reduction):
    for centre in (full, full[1:], ()):
        inputs = uniform(np.float64, full[0], full, centre)
        check_together(pack.mixture, inputs, ("logits", "centre"), reduction=reduction)


@pytest.mark.parametrize("size", [37, 20_001])
def test_tiles_that_overflow_and_parameters_of_another_dtype(pack, size):
    y, centre, scale, freedom = uniform(np.float32, size, size, (), ())
    check_together(pack.student, [y, centre, scale, freedom.astype(np.float64)], ALL)
    y[3] = 1e25
    check_together(pack.student, [y, centre, scale, freedom], ALL)


@pytest.mark.parametrize("size", [37, 20_001])
def test_a_failed_check_is_explained(pack, size):
    with pytest.raises(ValueError, match="scale > 0"):
        opmill.grad(pack.student, ALL)(np.ones(size), 0.0, -1.0)


@pytest.mark.parametrize("size", [37, 20_001])
def test_no_gradient_takes_a_pass_of_its_own(pack, size, monkeypatch):
    inputs = uniform(np.float64, size, size, (), ())
    expected = one_by_one(pack.student, inputs, ALL, 1.0)[1:]
    monkeypatch.delattr(Call, "gradient")
    assert len(opmill.vjp(pack.decay, *inputs, wrt=(1, 2, 3))[1](inputs[0])) == 3
    traced = opmill.grad(lambda parameters: pack.student(inputs[0], *parameters))
    for gradients in (opmill.grad(pack.student, ALL)(*inputs), traced(inputs[1:])):
        assert_allclose(np.hstack(gradients), np.hstack(expected), rtol=1e-12)


def test_a_first_call_has_the_bits_of_later_ones(pack):
    for size in range(20, 40):
        y, centre = uniform(np.float32, (1, 17, size), (17, size))
        calls = [opmill.value_and_grad(pack.student, "centre")(y, centre, 2.0) for _ in range(2)]
        np.testing.assert_equal(*calls)


@pytest.mark.parametrize("shape", [(20_001,), (57, 6)])
def test_a_wrong_guess_at_the_upstream_gradient_does_not_show(pack, shape):
    y, *parameters = uniform(np.float32, shape[-1], shape[-1], (), ())
    y = np.broadcast_to(y, shape)

    def results(upstream):
        pullback = opmill.vjp(lambda given: pack.student(y, *given), parameters)[1]
        return [np.hstack(pullback(upstream)) for _ in range(2)]

    upstreams = [1.0, 0.25, 0.0, 1e35, np.nan, -3.0]
    expected = [results(upstream)[0] for upstream in upstreams]
    for place in np.random.default_rng(0).integers(len(upstreams), size=30):
        assert_array_equal(results(upstreams[place]), [expected[place]] * 2)
