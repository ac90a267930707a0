import numpy as np
import pytest

import opmill
from opmill import check_grad, ops, stop_gradient
from opmill._call import Call

X = np.random.default_rng(0).normal(size=(3, 4))


def test_true_gradients_pass():
    x = X.astype(np.float32)
    check_grad(ops.log_softmax, x, axis=0)
    check_grad(ops.relu, [-1, 0, 2])
    check_grad(ops.layer_norm, x, wrt=("x", "scale"))
    check_grad(ops.huber_loss, x, 3 * x, weights=x * x, wrt=("labels", "weights"), delta=0.5)
    check_grad(ops.sparse_softmax_cross_entropy, x, [0, 3, 1])
    check_grad(lambda p, data: np.tanh(data @ p["w"].T) * p["gain"], {"w": x, "gain": 2.0}, x)
    check_grad(lambda a, b: {"sum": a + b, "count": 2}, x, b=x, wrt=("b", 0, "a"))


@pytest.mark.parametrize("size", [1e-6, 1, 1e6])
def test_a_missing_term_is_found_at_any_scale(size):
    def function(params):
        return size * (params["w"].sum() + 0.001 * stop_gradient(params["w"][1, 2]) + params["b"])

    with pytest.raises(AssertionError, match=r"^function: .* params\['w'\] .* index \(1, 2\)"):
        check_grad(function, {"b": 1.0, "w": X.astype(np.float32)})


@pytest.mark.parametrize(
    "spoil",
    [
        lambda true, upstream: true(1.0),
        lambda true, upstream: true(upstream) * 1.001,
        lambda true, upstream: np.where(X.max() == X, np.nan, true(upstream)),
    ],
    ids=["forgets dout", "slightly off", "NaN"],
)
@pytest.mark.parametrize("function", [ops.tanh, ops.l2_loss, lambda x: np.tanh(x)])
def test_a_wrong_kernel_is_found(monkeypatch, spoil, function):
    gradient = Call.gradient

    def spoilt(call, index, upstream):
        return spoil(lambda dout: gradient(call, index, dout), upstream)

    monkeypatch.setattr(Call, "gradient", spoilt)
    monkeypatch.setattr("opmill._check_grad.vjp", opmill.vjp.__wrapped__)  # this asks a Call
    with pytest.raises(AssertionError, match="the gradient of x is wrong: at index"):
        check_grad(function, X)


@pytest.mark.parametrize("seed", range(4))
def test_a_fault_in_one_row_of_a_large_table_is_found(seed):
    random = np.random.default_rng(seed)
    table = random.normal(size=(1000, 4))
    lost, *rows = random.choice(1000, 20, replace=False)

    def function(table):
        return (table[rows] ** 2).sum() + (stop_gradient(table[lost]) ** 2).sum()

    with pytest.raises(AssertionError, match=rf"index \({lost}, "):
        check_grad(function, table)


def test_the_search_blames_no_kink_edge_or_infinity():
    x = np.linspace(-3e-7, 3e-7, 601)
    check_grad(ops.relu, np.append(x, [1, np.inf]))
    check_grad(ops.gaussian_nll, 0 * x, 0 * x, np.append(abs(x[1:]) + 1e-9, 1), wrt="variance")


def test_the_search_may_leave_a_functions_domain():
    def function(x):
        assert (x >= 0).all()
        return (x * x).sum()

    check_grad(function, np.linspace(0, 1, 5000))


def test_an_array_that_is_all_at_kinks_is_not_called_wrong():
    with pytest.raises(AssertionError, match=r"p\['b'\] could not be checked"):
        check_grad(lambda p: (p["w"] ** 2).sum() + abs(p["b"]).sum(), {"w": X, "b": np.zeros(3)})


def test_a_function_that_rounds_to_float32_cannot_be_checked():
    with pytest.raises(TypeError, match="float32"):
        check_grad(lambda x: x.astype(np.float32), X)


def test_a_users_op_is_differentiated_by_its_own_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("OPMILL_CACHE", str(tmp_path))
    spec = tmp_path / "gate.yaml"
    spec.write_text("gate: {inputs: {x: float, by: float}, forward: x * by, grad: {by: null}}")
    gate = opmill.load(spec).gate
    check_grad(lambda x: gate(np.tanh(x), X[0]), X)
    assert opmill.grad(lambda x: gate(x, stop_gradient(x)))(3.0) == 3
    with pytest.raises(TypeError, match=r"gate: by has no gradient"):
        opmill.grad(lambda x: gate(x, x))(3.0)


def test_a_result_that_is_nan_has_no_differences():
    with pytest.raises(AssertionError, match="differences are not finite"):
        check_grad(ops.log, [-1.0])
    check_grad(ops.log, [-1.0, 1.0])
