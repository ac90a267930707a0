"""Values and gradients equal PyTorch's, whether traced or run as a graph."""

import numpy as np
import pytest

import opmill
from opmill import ops

torch = pytest.importorskip("torch")
F = torch.nn.functional


def assert_like_torch(ours, theirs, params):
    tensors = {name: torch.tensor(value, requires_grad=True) for name, value in params.items()}
    expected = theirs(tensors)
    slopes = torch.autograd.grad(expected, list(tensors.values()), materialize_grads=True)

    graph = opmill.Graph()
    ours({name: graph.variable(name, value) for name, value in params.items()}).mark_as_loss()
    for value, gradients in (opmill.value_and_grad(ours)(params), graph.value_and_gradients()):
        np.testing.assert_allclose(value, expected.item(), rtol=1e-9, atol=1e-12)
        for name, slope in zip(params, slopes, strict=True):
            np.testing.assert_allclose(
                gradients[name], slope.numpy(), rtol=1e-9, atol=1e-12, strict=True
            )


def draw(random, **shapes):
    return {name: random.normal(scale=0.5, size=shape) for name, shape in shapes.items()}


def test_an_mlp():
    random = np.random.default_rng(0)
    x, labels = random.normal(size=(32, 20)), np.eye(5)[random.integers(5, size=32)]

    def ours(p):
        logits = ops.relu(x @ p["w1"] + p["b1"]) @ p["w2"] + p["b2"]
        return ops.softmax_cross_entropy(labels, logits) + 0.01 * ops.l2_loss(p["w1"])

    def theirs(p):
        logits = F.relu(torch.tensor(x) @ p["w1"] + p["b1"]) @ p["w2"] + p["b2"]
        return F.cross_entropy(logits, torch.tensor(labels)) + 0.005 * p["w1"].square().sum()

    assert_like_torch(ours, theirs, draw(random, w1=(20, 16), b1=16, w2=(16, 5), b2=5))


def test_attention_with_layer_norm_and_an_embedding():
    random = np.random.default_rng(1)
    batch, length, heads, width, words = 3, 6, 2, 8, 7
    tokens, targets = random.integers(words, size=(2, batch, length))
    causal = np.tri(length, dtype=bool)

    def split_heads(x):
        return x.reshape(batch, length, heads, -1).swapaxes(1, 2)

    def ours(p):
        x = p["table"][tokens] + p["places"]
        q, k, v = map(split_heads, np.split(x @ p["qkv"], 3, axis=-1))
        attention = ops.softmax(np.where(causal, q @ k.mT / 2, -np.inf))
        mixed = (attention @ v).transpose(0, 2, 1, 3).reshape(batch, length, width)
        logits = ops.gelu(ops.layer_norm(x + mixed, p["scale"], p["bias"])) @ p["table"].T
        return ops.sparse_softmax_cross_entropy(logits, targets, reduction="mean")

    def theirs(p):
        x = F.embedding(torch.tensor(tokens), p["table"]) + p["places"]
        q, k, v = map(split_heads, (x @ p["qkv"]).chunk(3, -1))
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        mixed = mixed.transpose(1, 2).reshape(batch, length, width)
        logits = F.gelu(F.layer_norm(x + mixed, (width,), p["scale"], p["bias"])) @ p["table"].T
        return F.cross_entropy(logits.flatten(0, 1), torch.tensor(targets).flatten())

    shapes = {"table": (words, width), "places": (length, width), "qkv": (width, 3 * width)}
    assert_like_torch(ours, theirs, draw(random, **shapes, scale=width, bias=width))


# Each takes two values that broadcast to (2, 3, 3), and so does its result.
STEPS = [
    (lambda a, b: a + b,) * 2,
    (lambda a, b: a - 0.5 * b,) * 2,
    (lambda a, b: a * b,) * 2,
    (lambda a, b: a / (1 + b**2),) * 2,
    (lambda a, b: (1 + abs(a)) ** np.sin(b), lambda a, b: (1 + abs(a)) ** b.sin()),
    (lambda a, b: np.tanh(a) - b.mean(), lambda a, b: a.tanh() - b.mean()),
    (np.logaddexp, torch.logaddexp),
    (lambda a, b: np.where(a > 0.1, a, -b), lambda a, b: torch.where(a > 0.1, a, -b)),
    (lambda a, b: ops.softplus(a) * ops.sigmoid(b), lambda a, b: F.softplus(a) * b.sigmoid()),
    (lambda a, b: ops.log_softmax(a[None] + b)[0], lambda a, b: (a[None] + b).log_softmax(-1)[0]),
    (lambda a, b: a.reshape(-1)[[0, -1, 0]] * b,) * 2,
    (
        lambda a, b: np.broadcast_to(a, (2, 3, 3)) @ np.broadcast_to(b, (2, 3, 3))[1] / 3,
        lambda a, b: a.expand(2, 3, 3) @ b.expand(2, 3, 3)[1] / 3,
    ),
    (
        lambda a, b: np.stack([a.sum(), b.max(), np.var(a)]),
        lambda a, b: torch.stack([a.sum(), b.max(), a.var(correction=0)]),
    ),
]


@pytest.mark.parametrize("seed", range(60))
def test_random_compositions_with_shared_nodes_and_broadcasting(seed):
    random = np.random.default_rng(seed)
    params = draw(random, a=(2, 3, 3), b=(3,), c=(3, 1), d=(2, 1, 3), e=(), unused=(2,))
    program = [(random.integers(len(STEPS)), *random.integers(n, size=2)) for n in range(5, 20)]

    def run(side, p):
        values = [p[name] for name in "abcde"]
        for step, first, second in program:
            values.append(STEPS[step][side](values[first], values[second]))
        return sum((value * (number + 1)).mean() for number, value in enumerate(values[-6:]))

    assert_like_torch(lambda p: run(0, p), lambda p: run(1, p), params)
