"""Train LightGBM on the diabetes data, with a loss that fears too low a forecast."""

from pathlib import Path

import lightgbm
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

import opmill
from opmill import ops
from opmill.boosting import Objective

PARAMS = {"num_leaves": 4, "learning_rate": 0.05, "num_threads": 1, "verbose": -1}
ROUNDS = 100


def main() -> None:
    losses = opmill.load(Path(__file__).with_name("lightgbm_losses.yaml"))
    linex = Objective(losses.linex_loss, scale=40)
    x, x_test, y, y_test = train_test_split(*load_diabetes(return_X_y=True), random_state=0)

    for name, objective in {"squared": Objective(ops.mean_squared_error), "linex": linex}.items():
        start = objective.init_score(y)
        data = lightgbm.Dataset(x, y, init_score=np.full(len(y), start))
        booster = lightgbm.train({**PARAMS, "objective": objective.lightgbm}, data, ROUNDS)
        # The booster learns what to add to the start.
        forecast = start + np.asarray(booster.predict(x_test))
        cost, too_low = linex.loss(y_test, forecast), np.mean(forecast < y_test)
        print(f"{name:8} start {start:5.1f}  test linex loss {cost:6.1f}  too low {too_low:.0%}")


if __name__ == "__main__":
    main()
