"""A user's loss that calls an op gets the true gradient and Hessian, at a score of 0 too."""

import numpy as np
import pytest
import sympy as sp
import yaml

from catalogue.elementwise.cases import CASES
from catalogue.elementwise.definitions import DEFINITIONS, predictions
from catalogue.elementwise.exact import Exact
from opmill_codegen.algebra.evaluate import evaluate
from opmill_codegen.spec.loader import load_specs

SCORES = [0.0, -0.25, 0.375]

# Every input moves with the score, so mixed derivatives count. Most of them pass through 0.
ARGUMENTS = {
    "x": "2 * predictions",
    "y": "-predictions",
    "low": "predictions - 0.5",
    "high": "predictions + 0.25",
    "condition": "1",
    "labels": "1 + predictions / 2",
    "targets": "1 + predictions / 2",
    "predictions": "2 * predictions",
    "logits": "2 * predictions",
    "pos_weight": "2 + predictions",
    "variance": "2 + predictions",
}
POSITIVE = "1 + predictions"
OTHER_ARGUMENTS = {
    **{name: {"x": POSITIVE} for name in ("sqrt", "rsqrt", "reciprocal", "power", "log")},
    **{name: {"x": POSITIVE} for name in ("lgamma", "digamma")},
    **{name: {"y": POSITIVE} for name in ("divide", "xlogy")},
    **{name: {"labels": "1"} for name in ("hinge_loss", "squared_hinge_loss")},
    # Its second derivative jumps at 0.
    "softsign": {"x": "0.125 + predictions"},
    "log_loss": {"predictions": "0.5 + predictions"},
    "log_poisson_full": {"labels": "2 + predictions"},
}


def arguments_of(case):
    return {name: ARGUMENTS[name] for name in case.inputs} | OTHER_ARGUMENTS.get(case.name, {})


def spec_of(case):
    attrs = (f"{name}={value}" for name, value in case.attrs.items())
    call = f"{case.name}({', '.join([*arguments_of(case).values(), *attrs])})"
    return {"loss": True, "inputs": {"predictions": "float"}, "forward": call}


def truth_of(case):
    replacements = {
        sp.Symbol(name, real=True): sp.sympify(text, {"predictions": predictions}, rational=True)
        for name, text in arguments_of(case).items()
    }
    return Exact(DEFINITIONS[case.name].xreplace(replacements))


@pytest.fixture(scope="module")
def callers(tmp_path_factory):
    path = tmp_path_factory.mktemp("callers") / "callers.yaml"
    path.write_text(yaml.safe_dump({f"caller_{i}": spec_of(case) for i, case in enumerate(CASES)}))
    (file,) = load_specs([path])
    return {op.name: op for op in file.ops}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_caller_is_differentiated_twice(case, callers):
    caller = callers[f"caller_{CASES.index(case)}"]
    slope = truth_of(case).by("predictions")
    pairs = [(caller.gradients, slope), (caller.hessians, slope.by("predictions"))]
    for derived, truth in pairs:
        values = {"predictions": SCORES, "dout": 1.0}
        got = evaluate(derived["predictions"].formula, values, (), (len(SCORES),))
        wanted = [float(truth.at({"predictions": score, **case.attrs})) for score in SCORES]
        np.testing.assert_allclose(got + np.zeros(len(SCORES)), wanted, rtol=1e-12, atol=1e-14)
