"""Unusual names and shapes of op. Loading them also runs their generated tests."""

from pathlib import Path

import numpy as np
import pytest
import yaml

import opmill

TEXT = Path(__file__).with_name("awkward.yaml").read_text("utf-8")


@pytest.fixture(scope="module")
def pack(load_text):
    return load_text(TEXT, '1 é"""{{x}}\n.v2.yaml')


def test_names_from_c_and_cython(pack):
    assert pack.float(int=1.0, double=2.0, step=3.0, exp=0.0, read=4.0, power=5) == 35


def test_text_stays_text(pack):
    written = yaml.safe_load(TEXT)["float"]
    assert pack.float.__doc__.startswith(written["doc"].strip())
    assert pack.float.names == written["names"]


def test_names_beyond_ascii(pack):
    arguments = {"größe": [1.0, 2.0], "長さ": [3.0, 4.0], "self": 1.0, "σ": 2}  # noqa: RUF001
    assert pack.sum(**arguments) == 22
    assert opmill.grad(pack.sum, "長さ")(**arguments).tolist() == [2, 4]


def test_letters_that_python_reads_as_others(pack):
    assert opmill.grad(pack.greek, "\N{MICRO SIGN}")(2.0, ε=3) == 3


def test_a_loss_for_one_length_of_row(pack):
    assert pack.ten_classes(np.zeros((2, 10)), np.ones((2, 10))) == 10


def test_inputs_with_defaults(pack):
    assert (pack.print(5.0), pack.print(5.0, 3.0), pack.print(5.0, _print_op=1)) == (9, 14, 11)


def test_integer_and_bool_inputs_with_defaults(pack):
    assert (pack.pick([3, 4]), pack.pick([3, 4], 1), pack.pick([3, 4], negate=True)) == (3, 4, -3)


def test_an_op_of_integers_has_nothing_to_differentiate(pack):
    with pytest.raises(TypeError, match="none of its inputs has a gradient"):
        opmill.grad(pack.half)


def test_a_constant_formula_has_its_inputs_shape_and_no_slope(pack):
    value, pullback = opmill.vjp(pack.annotations, np.ones(3), np.ones((2, 1)), wrt="unused")
    assert value.tolist() == [[7] * 3] * 2
    assert pullback(value).tolist() == [[0], [0]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("large", [2**24, 2**53, 2**63 - 2, -(2**63)])
def test_integers_compare_exactly(pack, dtype, large):
    second, enabled = np.array([large, large + 1, large]), np.array([True, True, False])
    result = pack.same_id(np.ones(3, dtype), np.full(3, large), second, enabled)
    assert result.tolist() == [1, -1, -1]


@pytest.mark.parametrize("rank", range(5))
@pytest.mark.parametrize("shape", [(4,), (3, 4), (2, 3, 4)])
def test_one_number_of_any_rank_serves_every_row(pack, shape, rank):
    x, one = np.random.default_rng(0).normal(size=shape), np.full((1,) * rank, 2.0)
    expected, slope = opmill.vjp(pack.tempered, x, np.array(2.0), wrt="temperature")
    for _ in range(2):
        value, pullback = opmill.vjp(pack.tempered, x, one, wrt="temperature")
        np.testing.assert_array_equal(value, expected, strict=True)
        np.testing.assert_allclose(pullback(x), np.full_like(one, slope(x)), strict=True)
    graph = opmill.Graph()
    node = pack.tempered(graph.placeholder("x", (None, *shape[1:]), float), graph.constant(one))
    np.testing.assert_array_equal(graph.run({"x": x}, node), expected, strict=True)


def test_a_float_for_each_row(pack):
    x, temperature = np.arange(6.0).reshape(2, 3), np.array([1.0, 2.0, 4.0])
    expected = np.exp((x - x.max(0)) / temperature) * temperature
    np.testing.assert_allclose(pack.tempered(x, temperature, axis=0), expected, rtol=1e-14)


def test_a_loss_for_each_element_that_reduces_on_the_way(pack):
    labels, predictions = np.zeros((2, 2)), np.array([[0.0, 2.0], [0.0, 4.0]])
    assert pack.centred_loss(labels, predictions, reduction="none").tolist() == [[1, 1], [4, 4]]
    assert pack.centred_loss(labels, predictions, [[1, 0], [1, 1]]) == 3


def test_a_formula_that_reads_no_input(pack):
    assert pack.length(np.zeros((2, 5))).tolist() == [5, 5]


def test_fixed_ranks_and_row_length(pack):
    assert pack.daily(np.ones((2, 24)), np.arange(24.0)).tolist() == [276, 276]
    with pytest.raises(ValueError, match="row_size == 24"):
        pack.daily(np.ones((2, 2)), [1, 2])


def test_an_input_named_self_takes_a_tensor(pack):
    torch = pytest.importorskip("torch")
    from opmill.torch import wrap

    assert wrap(pack.sum)([1.0, 2.0], [3.0, 4.0], self=torch.ones(2)).item() == 5.5


def test_a_picked_value_that_underflows_is_widened(pack):
    x, y = np.float32([3e-25, 1]), np.float32([4e-25, 1])
    np.testing.assert_allclose(pack.first_length(x, y), 5e-25, rtol=1e-6)


def test_a_sum_that_underflows_without_its_rows_factor_is_widened(pack):
    _, pullback = opmill.vjp(pack.unit, np.float32([1e-30, 4e-30]))
    np.testing.assert_allclose(pullback(np.float32([1e-20, 0])), [2.5e9, -6.25e8], rtol=1e-6)


def test_the_slope_of_a_power_that_underflows(pack):
    x = np.float32([0, 1e-20, -4, np.inf])
    slope = opmill.grad(pack.powered_error)(x, reduction="sum")
    np.testing.assert_allclose(slope, [0, 2.5e-30, -20, np.inf], rtol=1e-6)
