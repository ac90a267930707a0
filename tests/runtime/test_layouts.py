"""Any NumPy layout gives the result of a plain contiguous copy."""

import numpy as np
import pytest
from scipy import special

import opmill
from memory_use import peak_bytes
from opmill import ops


def unaligned(x):
    buffer = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    buffer[...] = x
    return buffer


def strided(x):
    wide = np.full([2 * n + 1 for n in x.shape], np.nan, x.dtype)
    view = wide[(slice(1, None, 2),) * x.ndim]
    view[...] = x
    return view


def padded(x):
    wide = np.full([n + 3 for n in x.shape], np.nan, x.dtype)
    view = wide[tuple(slice(1, n + 1) for n in x.shape)]
    view[...] = x
    return view


def read_only(x):
    copy = x.copy()
    copy.flags.writeable = False
    return copy


LAYOUTS = {
    "plain": np.copy,
    "fortran": np.asfortranarray,
    "rolled": lambda x: np.moveaxis(np.moveaxis(x, -1, 0).copy(), 0, -1),
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "strided": strided,
    "padded": padded,
    "unaligned": unaligned,
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder()),
    "read-only": read_only,
}
LENGTHS = [1, 2, 3, 5, 8, 15, 17, 31, 32, 33, 63, 65, 130, 600, 1025, 4100, 40_000, 140_000]
TOLERANCE = {np.float32: 2e-5, np.float64: 1e-12}


def random_case(seed):
    rng = np.random.default_rng(seed)
    shape = (10**6,)
    while np.prod(shape) > 300_000:
        shape = tuple(int(n) for n in rng.choice(LENGTHS, rng.integers(1, 5)))
    axes = tuple(axis for axis in range(len(shape)) if rng.random() < 0.5)
    dtype = [np.float32, np.float64][seed % 2]

    def draw(shape=shape):
        layout = LAYOUTS[rng.choice(list(LAYOUTS))]
        return layout(rng.normal(size=shape).astype(dtype))

    return rng, shape, axes, dtype, draw


def assert_close(got, want, dtype):
    assert got.dtype == dtype
    scale = np.max(np.abs(want), initial=1)
    np.testing.assert_allclose(got, want, rtol=0, atol=TOLERANCE[dtype] * scale, strict=False)
    assert got.shape == np.shape(want)


@pytest.mark.parametrize("seed", range(150))
def test_rows_and_reductions_in_random_layouts(seed):
    _, _, axes, dtype, draw = random_case(seed)
    x, upstream = draw(), draw()
    exact, exact_upstream = x.astype(np.float64), upstream.astype(np.float64)
    assert_close(ops.norm2(x, axis=axes), np.sqrt(np.sum(exact**2, axes)), dtype)
    assert_close(ops.norm_max(x, axis=axes), np.max(np.abs(exact), axes), dtype)
    out, pullback = opmill.vjp(ops.log_softmax, x, axis=axes)
    want = special.log_softmax(exact, axes)
    assert_close(out, want, dtype)
    gradient = exact_upstream - np.exp(want) * exact_upstream.sum(axes, keepdims=True)
    assert_close(pullback(upstream), gradient, dtype)


@pytest.mark.parametrize("seed", range(100))
def test_many_short_axes_that_each_operand_orders_its_own_way(seed):
    rng = np.random.default_rng(seed)
    shape = rng.permutation([rng.choice([3, 101, 4500]), *rng.integers(2, 4, rng.integers(1, 6))])
    dtype = [np.float32, np.float64][seed % 2]

    def draw(shape):
        order = rng.permutation(len(shape))
        x = rng.integers(-9, 9, shape[order]).astype(dtype)
        return LAYOUTS[rng.choice(["plain", "padded", "reversed"])](x).transpose(np.argsort(order))

    x, y, out = draw(shape), draw(shape), draw(shape)
    broadcast = draw(np.where(rng.random(len(shape)) < 0.5, shape, 1))
    axes = tuple(axis for axis in range(len(shape)) if rng.random() < 0.5)
    assert np.array_equal(ops.subtract(x, y, out=out), x - y)
    assert np.array_equal(ops.subtract(broadcast, x), broadcast - x)
    assert np.array_equal(ops.vecdot(x, y, axis=axes), np.sum(x * y, axes))


@pytest.mark.parametrize("seed", range(100))
def test_broadcast_weights_in_random_layouts(seed):
    rng, shape, axes, dtype, draw = random_case(seed)
    labels, predictions = draw(), draw()
    weights = draw([1 if axis in axes else n for axis, n in enumerate(shape)])
    weights = weights * (rng.random(weights.shape) < 0.8).astype(dtype)
    error = predictions.astype(np.float64) - labels
    count = max(np.count_nonzero(np.broadcast_to(weights, shape)), 1)
    both = opmill.value_and_grad(ops.mean_squared_error, wrt=("predictions", "weights"))
    value, (d_predictions, d_weights) = both(labels, predictions, weights)
    assert_close(value, np.sum(weights * error**2) / count, dtype)
    assert_close(d_predictions * dtype(count), 2 * weights * error, dtype)
    if weights.any():
        assert_close(d_weights * dtype(count), np.sum(error**2, axes, keepdims=True), dtype)


@pytest.mark.parametrize("seed", range(100))
def test_class_indices_in_random_layouts(seed):
    rng, shape, axes, dtype, draw = random_case(seed)
    logits = draw()
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    rows = [shape[axis] for axis in kept]
    table = logits.astype(np.float64).transpose(*kept, *axes).reshape(*rows, -1)
    labels = rng.integers(table.shape[-1], size=rows)
    picked = np.take_along_axis(special.log_softmax(table, -1), labels[..., None], -1)
    assert_close(
        ops.sparse_softmax_cross_entropy(logits, labels, axis=axes), -picked[..., 0], dtype
    )


@pytest.mark.parametrize("layout", sorted(LAYOUTS.keys() - {"read-only"}))
@pytest.mark.parametrize("axis", [0, 1])
def test_out_in_any_layout(layout, axis):
    x = np.random.default_rng(0).normal(size=(70, 90))
    out = LAYOUTS[layout](np.zeros_like(x))
    assert ops.log_softmax(x, axis=axis, out=out) is out
    np.testing.assert_allclose(out, special.log_softmax(x, axis), rtol=1e-13)


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", "i2", ">u2", "i4", "u4", ">i8", "u8", "f2", "f8"]
)
def test_labels_of_any_dtype(dtype):
    labels = (np.arange(1000) % 100).astype(dtype)
    predictions = np.zeros(1000, np.float32)
    errors = ops.absolute_difference(labels, predictions, reduction="none")
    np.testing.assert_array_equal(errors, labels.astype(np.float32), strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_integers_of_every_size_are_rounded_as_numpy_does(dtype):
    bits = np.random.default_rng(0).integers(-(2**63), 2**63, (200, 1)) >> np.arange(64)
    labels = np.append(bits, [-(2**63), 2**63 - 1, 2**53 + 1, 2**32, -(2**32), 2**31])
    errors = ops.absolute_difference(labels, np.full(labels.shape, 0.5, dtype), reduction="none")
    np.testing.assert_array_equal(errors, np.abs(labels.astype(dtype) - dtype(0.5)), strict=True)


def test_every_float16_is_read_and_written_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    np.testing.assert_array_equal(ops.norm_max(halves, axis=()), np.abs(halves), strict=True)


def test_float16_is_rounded_once():
    labels = np.exp(np.random.default_rng(0).uniform(-20, 12, 100_000)).astype(np.float32)
    errors = ops.absolute_difference(labels, np.zeros(labels.shape, np.float16), reduction="none")
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(errors, labels.astype(np.float16), strict=True)


def test_zero_dimensions():
    assert ops.norm2(np.array(-3.0)) == 3
    assert ops.log_softmax(np.float32(2)) == 0
    assert opmill.value_and_grad(ops.huber_loss)(0.0, np.array(3.0)) == (2.5, 1)


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0), (40, 0), (0, 0, 2)])
def test_empty_arrays(shape):
    x = np.empty(shape, np.float32)
    np.testing.assert_array_equal(ops.norm2(x, axis=-1), np.linalg.norm(x, axis=-1), strict=True)
    assert ops.log_softmax(x).shape == shape
    both = opmill.value_and_grad(ops.huber_loss, wrt=("predictions", "weights"))
    value, (d_predictions, d_weight) = both(x, x, np.float32(2))
    assert (value, d_predictions.shape, d_weight) == (0, shape, 0)


def test_more_than_two_to_the_31_elements():
    count = 2**31 + 2**20
    assert ops.l2_loss(np.broadcast_to(np.float32(1), (count,))) == count / 2
    x = np.zeros(count, np.int8)
    x[-1] = -7
    assert ops.norm_max(x) == 7


def test_class_indices_past_the_precision_of_float32():
    logits = np.zeros(2**24 + 4, np.float32)
    logits[2**24 + 1] = 50
    assert ops.sparse_softmax_cross_entropy(logits, 2**24 + 1) < 1e-12
    assert ops.sparse_softmax_cross_entropy(logits, 2**24) == 50


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("shape", "axis"), [((4_000_000,), 0), ((2_000_000, 2), 0), ((100_000, 40), 0)]
)
def test_the_error_of_a_sum_does_not_grow(dtype, shape, axis):
    x = np.full(shape, 0.1, dtype)
    want = np.sqrt(np.longdouble(shape[axis])) * dtype(0.1)
    np.testing.assert_allclose(ops.norm2(x, axis=axis), float(want), rtol=4 * np.finfo(dtype).eps)


def test_conversions_and_strides_need_no_whole_array_temporary():
    labels = np.ones(2_000_000, np.int8)
    predictions = np.zeros(4_000_000, np.float32)[::2]
    assert peak_bytes(lambda: ops.huber_loss(labels, predictions)) < labels.nbytes / 100


def test_working_in_place_needs_no_temporary():
    x = np.zeros((2000, 1000), np.float32)
    assert peak_bytes(lambda: ops.log_softmax(x, out=x)) < x.nbytes / 100


def test_a_broadcast_gradient_needs_no_whole_array_temporary():
    x = np.ones((8000, 1000), np.float32)
    gradient = opmill.grad(ops.l2_loss, wrt="weights")
    assert peak_bytes(lambda: gradient(x, x[:1])) < x.nbytes / 10
    np.testing.assert_array_equal(gradient(x, x[:1]), np.full((1, 1000), 4000))


@pytest.mark.parametrize("shape", [(9_000_001,), (9001, 1024), (8999, 1001), (7, 1_300_003)])
def test_arrays_beyond_the_cache(shape):
    x = np.random.default_rng(0).random(shape, np.float32)
    squares = np.square(x, dtype=np.float64)
    np.testing.assert_allclose(ops.l2_loss(x), squares.sum() / 2, rtol=1e-6)
    np.testing.assert_allclose(ops.norm2(x, axis=-1), np.sqrt(squares.sum(-1)), rtol=1e-6)
    np.testing.assert_array_equal(ops.multiply(x, x), x * x)
    unit = ops.normalize(x)
    assert np.abs(unit * np.sqrt(squares.sum(-1, keepdims=True)) - x).max() < 1e-6


def test_a_gradient_and_its_hessian_start_at_different_places_in_their_pages():
    x = np.arange(100_000.0)
    arrays = (x, *opmill.grad_and_hess(ops.huber_loss)(x, x))
    assert len({array.ctypes.data % 4096 // 64 for array in arrays}) == 3


def test_results_that_reuse_memory_behave_as_any_array():
    x = np.arange(100_000.0)
    kept = [ops.add(x, step) for step in range(8)][::2]
    later = [ops.negative(x) for _ in range(8)]
    for step, result in enumerate(kept):
        np.testing.assert_array_equal(result, x + 2 * step)
    grown = later.pop()
    grown.resize(300_000, refcheck=False)
    np.testing.assert_array_equal(grown, np.concatenate([-x, np.zeros(200_000)]))
    grown.resize(5, refcheck=False)
    np.testing.assert_array_equal(grown, -x[:5])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("length", [131, 300, 1100])
def test_rows_that_the_ways_leave_over(dtype, length):
    for rows in [*range(16, 24), 70, 71]:
        x = np.random.default_rng(rows).integers(-9, 10, (rows, length)).astype(dtype)
        upstream = np.arange(rows, dtype=dtype)
        value, pullback = opmill.vjp(ops.squared_norm, x, axis=1)
        np.testing.assert_array_equal(value, (x * x).sum(1))
        np.testing.assert_array_equal(pullback(upstream), 2 * x * upstream[:, None])
