"""Train an MLP, written as a named graph, on the UCI digits, and plot its learning curve."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import opmill
from opmill import ops

EPOCHS = 40
BATCHES = 21
HIDDEN = 64
LEARNING_RATE = 1.0
PENALTY = 1e-4

Feeds = dict[str, Any]


def build_graph(random: np.random.Generator) -> opmill.Graph:
    graph = opmill.Graph()
    images = graph.placeholder("images", (None, 64), "float32")
    digits = graph.placeholder("digits", (None,), "int64")
    weights = graph.placeholder("weights", (None,), "float32")

    def dense(name: str, x: Any, width: int) -> Any:
        start = random.normal(0, np.sqrt(2 / x.shape[1]), (x.shape[1], width))
        matrix = graph.variable(f"{name}.w", start.astype(np.float32))
        return (x @ matrix + graph.variable(f"{name}.b", np.zeros(width, np.float32))).named(name)

    logits = dense("logits", ops.relu(dense("hidden", images, HIDDEN)), 10)
    error = ops.sparse_softmax_cross_entropy(logits, digits, weights, reduction="mean_by_weight")
    size = ops.l2_loss(graph["hidden.w"]) + ops.l2_loss(graph["logits.w"])
    (error.named("error") + PENALTY * size).named("total").mark_as_loss()
    return graph


def feeds_of(images: Any, digits: Any) -> Feeds:
    """Each digit weighs the same in all, however many images it has."""
    return {"images": images / 16, "digits": digits, "weights": 1 / np.bincount(digits)[digits]}


def train_one_epoch(
    graph: opmill.Graph, data: Feeds, rate: float, random: np.random.Generator
) -> None:
    for batch in np.array_split(random.permutation(len(data["digits"])), BATCHES):
        gradients = graph.gradients({name: values[batch] for name, values in data.items()})
        clipped = opmill.normalize_gradients(gradients, "clip_l2_per_param_type", threshold=0.5)
        for name, gradient in clipped.items():
            graph[name].value -= rate * gradient


def plot(curves: dict[str, list[float]], path: Path) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for label, errors in curves.items():
        axes.semilogy(range(1, len(errors) + 1), errors, label=label)
    axes.set(title="An MLP learns the UCI digits", xlabel="Epoch", ylabel="Weighted cross-entropy")
    axes.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", nargs="?", type=Path, default="learning_curve.png")
    path = parser.parse_args().plot

    images, digits = load_digits(return_X_y=True)
    x, x_test, y, y_test = train_test_split(
        images, digits, test_size=0.25, stratify=digits, random_state=0
    )
    data = {"training": feeds_of(x, y), "test": feeds_of(x_test, y_test)}
    random = np.random.default_rng(0)
    graph = build_graph(random)
    print(graph.summary())

    curves: dict[str, list[float]] = {name: [] for name in data}
    for rate in np.linspace(LEARNING_RATE, 0, EPOCHS, endpoint=False):
        train_one_epoch(graph, data["training"], rate, random)
        for name, feeds in data.items():
            curves[name].append(graph.run(feeds, "error"))
    plot(curves, path)

    predicted = graph.run({"images": data["test"]["images"]}, "logits").argmax(axis=1)
    print(f"learning curve saved to {path}")
    print(f"test accuracy {np.mean(predicted == y_test):.1%}")


if __name__ == "__main__":
    main()
