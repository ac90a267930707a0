"""Lazy results equal the ones from NumPy arrays."""

import dask
import dask.array as da
import numpy as np
import pytest

import opmill
from integrations.samples import SPECS, differentiable, draw
from opmill import ops

REDUCTIONS = ["none", "sum", "mean", "mean_by_weight", "mean_by_nonzero_weight_count"]


def uneven(array, turn=0):
    """Each turn cuts at other places, and some leave an empty chunk."""

    def lengths(length):
        ends = np.array([0, length // 3 + turn % 2, length - 1 + turn // 2 % 2, length])
        return tuple(np.diff(np.sort(ends.clip(0, length))).tolist())

    return da.from_array(array, tuple(map(lengths, array.shape)))


def lazily(inputs):
    return {name: uneven(array, turn) for turn, (name, array) in enumerate(inputs.items())}


def assert_same(lazy, expected, rtol=1e-11):
    lazy, expected = list(leaves(lazy)), list(leaves(expected))
    computed = dask.compute(*lazy, scheduler="synchronous")
    # A gradient that cancels to 0 is left with the rounding of the call's other numbers.
    scale = max(float(np.abs(each[np.isfinite(each)]).max(initial=0)) for each in expected)
    for promised, result, wanted in zip(lazy, computed, expected, strict=True):
        assert (promised.shape, promised.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(result, wanted, rtol, rtol * scale / 100, strict=True)


def leaves(tree):
    for branch in tree if isinstance(tree, tuple) else [tree]:
        yield from leaves(branch) if isinstance(branch, tuple) else [branch]


def assert_same_with_gradients(op, wrt, inputs, lazy, **options):
    value, pullback = opmill.vjp(op, wrt=wrt, **inputs, **options)
    lazy_value, lazy_pullback = opmill.vjp(op, wrt=wrt, **lazy, **options)
    upstream = np.asarray(np.random.default_rng(3).normal(size=value.shape))
    results = (op(**lazy, **options), *lazy_pullback(uneven(upstream, 1)))
    for result, wanted in zip(results, (value, *pullback(upstream)), strict=True):
        assert_same(result, wanted)
    assert lazy_value.name == results[0].name


@pytest.mark.parametrize("name", SPECS)
def test_every_op_and_its_gradients(name, op):
    inputs, options = draw(name, (5, 7))
    assert_same_with_gradients(op, differentiable(name), inputs, lazily(inputs), **options)


@pytest.mark.parametrize("name", [name for name in SPECS if SPECS[name].axis is not None])
def test_rows_along_other_axes(name, op):
    is_matrix = SPECS[name].inputs[0].rank == 2
    shape, axes = ((6, 4), (0,)) if is_matrix else ((4, 2, 3), (0, 2))
    inputs, options = draw(name, shape, axes)
    if SPECS[name].result_level.name == "ROW":
        options["keepdims"] = True
    assert_same(op(**lazily(inputs), **options), op(**inputs, **options))


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize(
    "name", ["huber_loss", "cosine_distance", "sparse_softmax_cross_entropy", "centred_loss"]
)
def test_a_loss_divides_once(name, op, reduction):
    inputs, options = draw(name, (5, 4))
    inputs["weights"][1:3] = 0
    options["reduction"] = reduction
    assert_same_with_gradients(op, differentiable(name), inputs, lazily(inputs), **options)
    if reduction != "none":
        both = opmill.value_and_grad(op)
        assert_same(both(**lazily(inputs), **options), both(**inputs, **options))


@pytest.mark.parametrize("reduction", REDUCTIONS[2:])
@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("shape", [(), (1, 1, 1), (5, 1), (1, 4)])
def test_broadcast_weights(shape, lazy, reduction):
    inputs, _ = draw("huber_loss", (5, 4))
    inputs["weights"] = (np.arange(1.0, np.prod(shape) + 1) % 3).reshape(shape)
    given = lazily(inputs) | ({} if lazy else {"weights": inputs["weights"]})
    both = opmill.value_and_grad(ops.huber_loss, wrt=("predictions", "weights"))
    assert_same(both(**given, reduction=reduction), both(**inputs, reduction=reduction))


@pytest.mark.parametrize("weights", [None, 2, 0.0, np.zeros((5, 4))])
def test_absent_constant_and_zero_weights(weights):
    (labels, predictions, _), both = draw("huber_loss", (5, 4))[0].values(), opmill.value_and_grad
    lazy = both(ops.huber_loss)(labels.tolist(), uneven(predictions), weights)
    assert_same(lazy, both(ops.huber_loss)(labels, predictions, weights))


@pytest.mark.parametrize("size", [1e308, 1e-310])
def test_weights_whose_sum_is_beyond_a_float(size):
    inputs = {"labels": np.zeros(6), "predictions": np.arange(6.0), "weights": np.full(6, size)}
    both = opmill.value_and_grad(ops.mean_squared_error)
    lazy = both(**lazily(inputs), reduction="mean_by_weight")
    assert_same(lazy, (np.float64(55 / 6), np.arange(6) / 3))


@pytest.mark.parametrize("shape", [(), (7,), (5, 1), (1, 7)])
@pytest.mark.parametrize("lazy_names", [("x",), ("scale",), ("x", "scale", "bias")])
def test_broadcast_inputs_mixed_with_numpy(shape, lazy_names):
    inputs, options = draw("layer_norm", (5, 7))
    inputs["scale"] = np.asarray(np.random.default_rng(0).normal(size=shape))
    lazy = inputs | lazily({name: inputs[name] for name in lazy_names})
    assert_same_with_gradients(ops.layer_norm, tuple(inputs), inputs, lazy, **options)


@pytest.mark.parametrize("shape", [(), (5,), (5, 1), (1, 1, 1)])
def test_inputs_per_row(user_ops, shape):
    inputs, _ = draw("spread", (5, 7))
    inputs["level"] = np.resize(inputs["level"], shape)
    assert_same_with_gradients(user_ops.spread, tuple(inputs), inputs, lazily(inputs))


@pytest.mark.parametrize("chunks", [(2, -1), (2, 3)])
@pytest.mark.parametrize("name", ["sigmoid_focal_loss", "sparse_softmax_cross_entropy"])
def test_hessians(name, op, chunks):
    inputs, options = draw(name, (5, 7))
    lazy = inputs | {"logits": da.from_array(inputs["logits"], chunks)}
    both = opmill.grad_and_hess(op)
    assert_same(both(**lazy, **options), both(**inputs, **options))


def test_a_gradient_has_the_chunks_of_its_input():
    inputs = lazily(draw("huber_loss", (5, 7))[0])
    gradients = opmill.grad(ops.huber_loss, wrt=tuple(inputs))(**inputs)
    assert [each.chunks for each in gradients] == [each.chunks for each in inputs.values()]


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i2", "bool"])
def test_dtypes(dtype):
    x = (np.arange(35).reshape(5, 7) % 9).astype(dtype)
    rtol = 2e-3 if dtype == "f2" else 1e-6
    assert_same(ops.var(uneven(x), axis=1), ops.var(x, axis=1), rtol)
    assert_same(ops.multiply(uneven(x), 0.5), ops.multiply(x, 0.5), rtol)


@pytest.mark.parametrize("name", ["norm2", "std", "mean", "normalize"])
@pytest.mark.parametrize(
    ("dtype", "size"), [("f4", 3e37), ("f4", 1e-30), ("f8", 1e307), ("f8", 1e-200)]
)
def test_nothing_overflows_or_underflows_between_chunks(name, op, dtype, size):
    x = (np.array([5, 4, 0, 0, 3, 5, 2, 1]) * size).astype(dtype)
    assert_same(op(da.from_array(x, 2)), op(x), 1e-6)


@pytest.mark.parametrize("name", ["max", "min", "logsumexp", "log_softmax", "norm_max", "prod"])
def test_infinities_ties_and_nan(name, op):
    inf = np.inf
    x = np.array([[-inf, -inf, 1, 1], [-inf] * 4, [2, 1, 0, 2], [1, 2, np.nan, 3], [inf, 0, 1, 2]])
    assert_same_with_gradients(op, ("x",), {"x": x}, {"x": da.from_array(x, 2)}, axis=1)


@pytest.mark.parametrize("name", ["top_or_ties", "sum_or_variance", "outliers_to_variance"])
@pytest.mark.parametrize("last", [163, 5000])
def test_a_rare_condition_in_one_chunk_or_in_none(name, op, last):
    x = np.append(np.arange(100.0, 163), last)
    assert_same_with_gradients(op, ("x",), {"x": x}, {"x": da.from_array(x, 16)})


@pytest.mark.parametrize("name", ["sum", "mean", "norm2", "logsumexp", "softmax", "exp", "l2_loss"])
@pytest.mark.parametrize("shape", [(), (0,), (0, 5), (5, 0)])
def test_empty_and_scalar_arrays(name, op, shape):
    inputs = {"x": np.ones(shape)}
    assert_same_with_gradients(op, ("x",), inputs, lazily(inputs))


@pytest.mark.parametrize("extreme", [1e200, 1e-200])
def test_shares_that_fit_a_float_may_merge_to_more(extreme):
    factors = da.from_array(np.repeat([extreme, 1 / extreme], 10), chunks=1)
    assert ops.prod(factors).compute() == pytest.approx(1)
    assert ops.mean(da.full(20, 1.5e308, chunks=1)).compute() == pytest.approx(1.5e308)


@pytest.mark.parametrize("chunks", [1, 2])
def test_a_broadcast_gradient_may_pass_through_overflow(chunks):
    upstream = da.from_array(np.array([1, 1, -1, -0.5]) * 1.5e308, chunks=chunks)
    pullback = opmill.vjp(ops.add, da.zeros(4, chunks=chunks), np.zeros(1), wrt=1)[1]
    assert pullback(upstream).compute() == pytest.approx([0.75e308])


def test_long_rows_in_many_chunks():
    x = np.random.default_rng(0).normal(1e3, 1, (2, 300_000)).astype(np.float32)
    lazy = da.from_array(x, (1, 4001))
    assert_same(ops.var(lazy, axis=1), x.var(axis=1, dtype=np.float64).astype(np.float32), 1e-6)
    labels = np.array([299_999, 4001])
    loss = opmill.value_and_grad(ops.sparse_softmax_cross_entropy)
    assert_same(loss(lazy, labels, reduction="sum"), loss(x, labels, reduction="sum"), 1e-5)


@pytest.mark.parametrize("source", ["random", "memory", "persisted", "joined", "op"])
def test_reading_chunks_again_changes_no_result(source):
    x = da.random.default_rng(0).random((6, 8), chunks=(3, 2))
    x = {
        "random": lambda: x + 1,
        "memory": lambda: da.from_array(x.compute(), 3),
        "persisted": x.persist,
        "joined": lambda: da.concatenate([x.persist(), x[::2]]),
        "op": lambda: ops.exp(x),
    }[source]()

    def results(x):
        loss = opmill.value_and_grad(ops.huber_loss)(x / 2, x, x, reduction="mean_by_weight")
        return ops.var(x), ops.softmax(x), loss

    with dask.config.set({"opmill.reread-above": 0}):
        assert_same(results(x), results(x.compute()))
