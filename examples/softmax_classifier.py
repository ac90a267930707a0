"""Train a softmax classifier on the UCI digits, with gradients from opmill's fused kernels."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import opmill
from opmill import ops
from opmill_codegen.cli import main as command

STEPS = 500
LEARNING_RATE = 0.5
MOMENTUM = 0.9
PENALTY = 1e-4


def train() -> float:
    """Return the accuracy on the held-out images."""
    images, digits = load_digits(return_X_y=True)
    x, x_test, y, y_test = train_test_split(
        (images / 16).astype(np.float32), digits, test_size=0.25, stratify=digits, random_state=0
    )
    one_hot = np.eye(10, dtype=np.float32)[y]
    params = {"weights": np.zeros((64, 10), np.float32), "bias": np.zeros(10, np.float32)}
    velocity = {name: np.zeros_like(value) for name, value in params.items()}
    cross_entropy = opmill.value_and_grad(ops.softmax_cross_entropy)
    l2 = opmill.value_and_grad(ops.l2_loss)

    for step in range(STEPS + 1):
        loss, d_logits = cross_entropy(one_hot, x @ params["weights"] + params["bias"])
        size, d_size = l2(params["weights"])
        grads = {"weights": x.T @ d_logits + PENALTY * d_size, "bias": d_logits.sum(axis=0)}
        for name in params:
            velocity[name] = MOMENTUM * velocity[name] - LEARNING_RATE * grads[name]
            params[name] += velocity[name]
        if step % 100 == 0:
            norms = "  ".join(f"|d {name}| {ops.norm2(g):.5f}" for name, g in grads.items())
            print(f"step {step:3}  loss {loss + PENALTY * size:.4f}  {norms}")

    predicted = np.argmax(x_test @ params["weights"] + params["bias"], axis=1)
    return float(np.mean(predicted == y_test))


if __name__ == "__main__":
    print(f"test accuracy {train():.1%}")
    command(["info"])
