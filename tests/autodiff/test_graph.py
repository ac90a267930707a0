import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opmill
from opmill import ops
from opmill._plan import Plan

X = np.float32([[1, 2], [3, 4], [5, 6]])
Y = np.float32([1, 0, 2])
FEEDS = {"x": X, "y": Y}


@pytest.fixture
def graph():
    graph = opmill.Graph()
    x = graph.placeholder("x", (None, 2), "float32")
    graph.placeholder("y", (None,), "float32")
    (x @ graph.variable("w", np.float32([1, -1])) + graph.constant(np.float32(1))).named("scores")
    return graph


def test_run_needs_only_the_feeds_of_its_outputs(graph):
    ops.hinge_loss(graph["y"], graph["scores"])
    scores = graph.run({"x": X.astype(float).tolist()}, "scores")
    assert_array_equal(scores, np.float32([0, 0, 0]), strict=True)
    w, named = graph.run({graph["x"]: X}, graph["w"], {"input": "x"})
    assert_array_equal(named["input"], X)
    assert not np.shares_memory(named["input"], X)
    assert not np.shares_memory(w, graph["w"].value)


def test_losses_mark_themselves_and_add(graph):
    ops.mean_squared_error(graph["y"], graph["scores"], reduction="none")
    ops.l2_loss(graph["w"])
    graph.variable("idle", [1, 2])
    value, gradients = graph.value_and_gradients(FEEDS)
    assert (value, list(gradients)) == (6, ["w", "idle"])
    assert_array_equal(gradients["w"], np.float32([-21, -29]), strict=True)
    assert gradients["idle"].tolist() == [0, 0]
    assert graph.gradients(FEEDS, wrt="y")["y"].tolist() == [2, 0, 4]


def test_a_loss_that_feeds_a_node_needs_a_mark(graph):
    with pytest.raises(ValueError, match="no loss"):
        graph.gradients(FEEDS)
    ops.huber_loss(graph["y"], graph["scores"])
    scaled = 0.01 * ops.l2_loss(graph["w"]).named("penalty")
    with pytest.raises(ValueError, match=r"'penalty' feeds.*mark_as_loss"):
        graph.gradients(FEEDS)
    scaled.mark_as_loss().mark_as_loss()
    assert_allclose(graph.gradients({})["w"], [0.01, -0.01])


def test_stop_gradient_and_integer_arithmetic(graph):
    w, labels = graph["w"], graph.placeholder("labels", (None,), "int32")
    (w[labels - 1] * opmill.stop_gradient(w[0] + 1)).mark_as_loss()
    assert graph.gradients({"labels": [2, 2, 1]})["w"].tolist() == [2, 4]


def test_values_are_copied_and_keep_their_form(graph):
    new = np.array([2.0, 0.0])
    graph["w"].value = new
    new[:] = 9
    graph["w"].value -= 1
    shifted = graph["w"] + new
    new[:] = 0
    assert_array_equal(graph["w"].value, np.float32([1, -1]), strict=True)
    assert graph.run({}, shifted).tolist() == [10, 8]
    with pytest.raises(ValueError, match=r"'w' has shape \(3,\)"):
        graph["w"].value = Y
    with pytest.raises(AttributeError, match=r"graph\.run"):
        graph["scores"].value = Y


@pytest.mark.parametrize(
    ("feeds", "error", "message"),
    [
        ({}, ValueError, "'x' needs a feed"),
        ({"x": X.T}, ValueError, r"'x' has shape \(2, 3\).*\(None, 2\)"),
        ({"x": Y}, ValueError, r"'x' has shape \(3,\)"),
        ({"x": X * 1j}, TypeError, "'x' has dtype complex"),
        ({"x": X, "ids": [0.5]}, TypeError, "'ids' has dtype float"),
        ({"x": X, "ids": [300]}, ValueError, "'ids' has values that do not fit"),
        ({"x": X, "w": X[0]}, ValueError, "'w' cannot be fed"),
        ({"xx": X}, LookupError, "'xx'; did you mean 'x'"),
    ],
)
def test_a_bad_feed_is_named(graph, feeds, error, message):
    graph.placeholder("ids", (1,), "int8")
    with pytest.raises(error, match=message):
        graph.run(feeds, "scores")


def test_an_error_while_running_names_its_node(graph):
    ops.hinge_loss(graph["y"], graph["scores"]).named("hinge")
    with pytest.raises(ValueError, match="node 'hinge'"):
        graph.gradients(FEEDS)


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda g: ops.relu(g["x"] > 0), TypeError, "relu: x has dtype bool"),
        (lambda g: ops.sparse_softmax_cross_entropy(g["x"], g["y"]), TypeError, "labels"),
        (lambda g: g["x"] + Y, ValueError, r"x \(None, 2\), y \(3,\)"),
        (lambda g: g["x"] @ X, ValueError, r"\(None, 2\) and \(3, 2\)"),
        (lambda g: ops.huber_loss(g["y"][:, None], g["y"]), ValueError, r"\(None, 1\).*\(None,\)"),
        (lambda g: ops.huber_loss(g["x"], g["x"], X.T), ValueError, "weights"),
        (lambda g: ops.sum(g["x"], axis=2), np.exceptions.AxisError, "axis 2"),
        (lambda g: g["x"].reshape(3), ValueError, "reshape"),
        (lambda g: g["x"].reshape(g["x"].shape), ValueError, "write -1"),
        (lambda g: np.concatenate([g["x"], X.T]), ValueError, "concatenate"),
        (lambda g: np.concatenate(g["x"]), TypeError, "no known length"),
        (lambda g: g["x"][:, 2], IndexError, "out of bounds"),
        (lambda g: ops.exp(g["x"], out=X), TypeError, "out="),
        (lambda g: bool(g["y"] > 0), TypeError, "np.where"),
        (lambda g: np.asarray(g["w"]), TypeError, "graph.run"),
        (lambda g: g["w"] + opmill.Graph().constant(1.0), ValueError, "does not belong"),
        (lambda g: g["w"].named("x"), ValueError, "already has a node named 'x'"),
        (lambda g: g.variable("v", np.arange(2)), TypeError, "'v' has dtype int"),
        (lambda g: g.placeholder("p", (-1, 2)), ValueError, "shape"),
        (lambda g: g.placeholder("p", (2,), complex), TypeError, "complex"),
        (lambda g: (g["w"] > 0).mark_as_loss(), TypeError, "must be a float"),
    ],
)
def test_a_bad_node_fails_as_it_is_made(graph, build, error, message):
    with pytest.raises(error, match=message):
        build(graph)
    assert graph.run(FEEDS, "scores").shape == (3,)


@pytest.mark.parametrize(
    ("op", "shapes", "options", "expected"),
    [
        (ops.add, [(None, 1), (4, None)], {}, (4, None)),
        (ops.add, [(None, 2), (1, 1)], {}, (None, 2)),
        (ops.sum, [(None, 2, None)], {"axis": 0, "keepdims": True}, (1, 2, None)),
        (ops.huber_loss, [(None, None), (None, 1)], {"reduction": "none"}, (None, 1)),
        (ops.huber_loss, [(None, 2), (None, 2), (1, None)], {"reduction": "none"}, (None, 2)),
        (ops.cosine_distance, [(None, 3), (None, 3), (5,)], {"reduction": "none"}, (5,)),
        (ops.cosine_distance, [(4, 3), (4, 3), (None, None)], {"reduction": "none"}, (4,)),
    ],
)
def test_unknown_sizes_are_inferred_with_no_kernel(monkeypatch, op, shapes, options, expected):
    monkeypatch.delattr(Plan, "forward")
    graph = opmill.Graph()
    assert op(*(graph.placeholder(None, shape) for shape in shapes), **options).shape == expected


def test_names_are_made_up_and_can_be_changed(graph):
    first, second = graph["w"] * 2, graph["w"] * 2
    old = first.name
    assert (graph[old] is first, graph[second.name] is second) == (True, True)
    assert first.named("double") is graph["double"]
    assert old not in graph


def test_a_loss_whose_name_is_refused_is_said_to_stay(graph):
    ops.l2_loss(graph["w"]).named("penalty")
    with pytest.raises(ValueError, match=r"unique; this loss still counts, as 'l2_loss:\d+'"):
        ops.l2_loss(graph["w"]).named("penalty")


def test_a_plain_array_is_stored_once_until_it_changes():
    graph, matrix = opmill.Graph(), np.eye(100)
    state = graph.variable("state", np.ones(100))
    for step in range(20):
        matrix[-1, -1] = 1 if step < 17 else 2
        state = matrix @ state
    assert graph.run({}, state)[-2:].tolist() == [1, 8]
    assert len(pickle.dumps(graph)) < 3 * matrix.nbytes


def test_the_summary_lists_nodes_and_losses(graph):
    ops.huber_loss(graph["y"], graph["scores"]).named("error")
    rows = [" ".join(line.split()) for line in graph.summary().splitlines()]
    assert rows[1] == "x placeholder (None, 2) float32"
    assert "error huber_loss () float32 y, scores" in rows
    assert rows[-2:] == ["Trained values: 2", "Losses: error"]


def test_a_graph_can_run_inside_grad(graph):
    assert opmill.grad(lambda x: graph.run({"x": x}, "scores")[0])(X)[0].tolist() == [1, -1]


def test_a_deep_graph_differentiates_and_pickles(graph):
    node = graph["w"]
    for _ in range(3000):
        node = node[::-1] + 1
    node.mark_as_loss()
    assert pickle.loads(pickle.dumps(graph)).gradients()["w"].tolist() == [1, 1]
