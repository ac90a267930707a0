"""Laziness, errors, and the graphs themselves."""

import subprocess
import sys

import dask
import dask.array as da
import numpy as np
import pytest

import opmill
from opmill import _engine, ops
from opmill._dask import tasks


def never(block):
    raise AssertionError("a chunk was computed")


def unreadable(shape=(6, 4)):
    return da.zeros(shape, chunks=2).map_blocks(never, meta=np.empty((0,) * len(shape)))


def test_nothing_is_computed_until_asked():
    x = unreadable()
    value, pullback = opmill.vjp(ops.softmax, x)
    results = [
        *(ops.var(x), value, pullback(x), opmill.grad(ops.norm2)(x)),
        *opmill.value_and_grad(ops.hinge_loss)(x, x, x),
        *opmill.grad_and_hess(ops.huber_loss)(x, x),
    ]
    assert all(isinstance(result, da.Array) for result in results)


def test_a_full_reduction_computes_to_a_numpy_scalar():
    assert type(ops.norm2(da.ones(4, chunks=3, dtype="f4")).compute()) is np.float32


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ops.huber_loss(x, x, delta=-1), ValueError, "needs delta > 0, but delta is -1"),
        (lambda x: ops.max(x[:0]), ValueError, "max needs row_size"),
        (lambda x: ops.huber_loss(x, x[:, :1]), ValueError, "must be equal"),
        (lambda x: ops.softmax(x.astype(int)), TypeError, "x has dtype int64"),
        (lambda x: ops.norm2(x, axis=2), np.exceptions.AxisError, "norm2"),
        (lambda x: ops.norm2(x[x > 0]), ValueError, r"call x.compute_chunk_sizes\(\)"),
        (lambda x: ops.exp(x, out=np.empty(x.shape)), TypeError, "out= cannot be used with Dask"),
        (lambda x: ops.exp(np.ones(x.shape), out=x), TypeError, "must be a NumPy array"),
        (lambda x: opmill.grad(ops.exp)(x), ValueError, "needs a scalar"),
        (lambda x: opmill.grad(ops.norm2)(x.astype(int)), TypeError, "only floats have gradients"),
        (opmill.grad(lambda x: 2 * ops.norm2(x)), TypeError, "only a single op's derivatives"),
        (lambda x: opmill.grad(lambda w: ops.sum(w * x))(1.0), TypeError, "compute a Dask array"),
        (lambda x: opmill.vjp(ops.exp, x)[1](x[1:]), ValueError, "upstream gradient has shape"),
        (lambda x: opmill.vjp(ops.exp, np.ones(x.shape))[1](x), TypeError, "no input is one"),
    ],
)
def test_errors_that_need_no_data_come_at_once(call, error, message):
    with pytest.raises(error, match=message):
        call(unreadable())


@pytest.mark.parametrize("wrt", [None, "predictions", "labels", "weights"])
def test_a_failed_check_raises_when_computed(wrt):
    labels = da.from_array(np.array([0.0, 1, 0, 1, 0, 7]), 3)
    function = opmill.grad(ops.hinge_loss, wrt) if wrt else ops.hinge_loss
    result = function(labels, np.ones(6), np.ones(6))
    with pytest.raises(ValueError, match=r"labels is 7.0 at \[2\] of the chunk \[3:6\]"):
        result.compute()
    assert np.isfinite(function(labels, np.ones(6), 1.0 * (labels < 7)).compute()).all()


def test_checks_see_the_whole_row(user_ops):
    logits = da.zeros((2, 6), chunks=2)
    assert ops.sparse_softmax_cross_entropy(logits, [5, 0]).compute() == pytest.approx(np.log(6))
    assert user_ops.share(da.from_array(np.array([-1.0, 2.0]), 1)).compute().tolist() == [0, 2]
    failing = {
        "labels < row_size": ops.sparse_softmax_cross_entropy(logits, [6, 0]),
        r"sum\(x\) > 0": user_ops.share(da.from_array(np.array([-3.0, 2.0]), 1)),
        r"x < 10 \* mean": user_ops.flat_mean(da.from_array(np.array([-9.0, 10.0]), 1)),
        r"needs sum\(x\)": opmill.vjp(user_ops.share, logits)[1](1.0),
    }
    for text, result in failing.items():
        with pytest.raises(ValueError, match=text):
            result.compute()


def test_masked_chunks_are_refused():
    with pytest.raises(TypeError, match="masked"):
        ops.sum(da.ma.masked_less(da.arange(4.0, chunks=2), 1)).compute()


def test_names_depend_on_the_call_and_on_nothing_else():
    script = """
import dask.array as da, numpy as np, opmill
from opmill.ops import huber_loss, var
x = da.arange(12.0, chunks=5)
results = [
    var(x), var(x, ddof=1), var(x + 1), var(x, keepdims=True), huber_loss(x, x),
    huber_loss(x, x, 2), huber_loss(x, x, x), huber_loss(x, x, x, reduction="mean_by_weight"),
    huber_loss(np.ones(12), x), huber_loss(np.zeros(12), x), *opmill.grad(huber_loss, (0, 1))(x, x),
]
print(*(result.name for result in results))
"""
    first, second = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(2))
    assert first == second
    assert len(set(first.split())) == 12


@pytest.mark.parametrize("limit", [0, None])
def test_graphs_are_linear_and_never_gather_a_row(limit):
    def graph(chunks):
        x = da.ones(chunks, chunks=1)
        with dask.config.set({"opmill.reread-above": limit}):
            gradient = opmill.grad(ops.softmax_cross_entropy)(x, x)
        return dask.core.get_deps(dict(gradient.dask))[0].values()

    small, large = graph(64), graph(256)
    assert sum(map(len, large)) < 4.2 * sum(map(len, small))
    assert max(map(len, large)) <= 8


def test_a_chain_of_ops_stays_linear():
    sizes, x = [], da.ones(16, chunks=1)
    with dask.config.set({"opmill.reread-above": 0}):
        for _ in range(8):
            x = x + ops.softmax(x)
            sizes.append(len(x.dask))
    assert len(set(np.diff(sizes)[2:])) == 1


@pytest.mark.parametrize(("limit", "reads"), [(None, 1), ("1 kB", 1), (0, 3)])
def test_only_large_arrays_are_read_again(limit, reads):
    seen = []
    x = da.ones(8, chunks=4).map_blocks(lambda block: seen.append(1) or block, meta=np.empty(0))
    with dask.config.set({"opmill.reread-above": limit}):
        ops.softmax(x).compute(scheduler="synchronous")
    assert len(seen) == 2 * reads


def test_tasks_use_one_thread_and_leave_the_setting_alone(monkeypatch):
    counts, before = [], opmill.get_num_threads()

    def domain(*arguments):
        counts.append(opmill.get_num_threads())
        return _engine.Domain(*arguments)

    monkeypatch.setattr(tasks, "Domain", domain)
    opmill.set_num_threads(2)
    try:
        chosen = opmill.get_num_threads()
        ops.var(da.ones(8, chunks=4)).compute(scheduler="synchronous")
        assert (set(counts), opmill.get_num_threads()) == ({1}, chosen)
    finally:
        opmill.set_num_threads(before)


def test_other_libraries_are_not_imported():
    script = """
import sys, opmill, opmill.boosting
opmill.grad(opmill.ops.norm2)([3, 4])
print(*{"dask", "torch", "lightgbm", "xgboost", "pandas", "scipy"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == []
