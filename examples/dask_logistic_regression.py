"""Fit a logistic regression on two worker processes, which keep the data between steps."""

from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from scipy.optimize import minimize

import opmill
from opmill import ops

ROWS, CHUNK = 400_000, 100_000
TRUTH = np.array([1.5, -2.0, 0.0, 0.5, 1.0])


def make_data() -> tuple[da.Array, da.Array]:
    rng = da.random.default_rng(0)
    x = rng.standard_normal((ROWS, len(TRUTH)), chunks=(CHUNK, -1))
    y = rng.random(ROWS, chunks=CHUNK) < ops.sigmoid(x @ TRUTH)
    return x, y


def fit(x: da.Array, y: da.Array) -> Any:
    cross_entropy = opmill.value_and_grad(ops.sigmoid_cross_entropy)

    def loss_and_gradient(coefficients: Any) -> Any:
        loss, d_logits = cross_entropy(y, x @ coefficients)
        return dask.compute(loss, d_logits @ x)

    return minimize(loss_and_gradient, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B")


def main() -> None:
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
    )
    with cluster, Client(cluster):
        result = fit(*dask.persist(*make_data()))
    print(f"loss {result.fun:.4f} after {result.nfev} passes")
    print("true  ", *(f"{value:6.3f}" for value in TRUTH))
    print("fitted", *(f"{value:6.3f}" for value in result.x))


if __name__ == "__main__":
    main()
