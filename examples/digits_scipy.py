"""Fit a multinomial logistic regression to the UCI digits with SciPy's L-BFGS."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import opmill
from opmill import ops

PENALTY = 1e-4


def logits(params: dict[str, Any], images: Any) -> Any:
    return images @ params["weights"] + params["bias"]


def main() -> None:
    images, digits = load_digits(return_X_y=True)
    x, x_test, y, y_test = train_test_split(
        images / 16, digits, test_size=0.25, stratify=digits, random_state=0
    )
    start, unflatten = opmill.flatten({"weights": np.zeros((64, 10)), "bias": np.zeros(10)})

    def loss(vector: Any) -> Any:
        params = unflatten(vector)
        error = ops.sparse_softmax_cross_entropy(logits(params, x), y, reduction="mean")
        return error + PENALTY * ops.l2_loss(params["weights"])

    fit = minimize(opmill.value_and_grad(loss), start, jac=True, method="L-BFGS-B")
    predicted = logits(unflatten(fit.x), x_test).argmax(axis=1)
    print(f"loss {fit.fun:.4f} after {fit.nit} iterations")
    print(f"test accuracy {np.mean(predicted == y_test):.1%}")


if __name__ == "__main__":
    main()
