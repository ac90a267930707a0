"""Valid calls of any op, drawn from its spec."""

from pathlib import Path

import numpy as np

from opmill_codegen.checking.sampling import sample_arguments
from opmill_codegen.spec.loader import load_specs

ROOT = Path(__file__).resolve().parents[2]
USER_FILE = Path(__file__).with_name("user_ops.yaml")


def _specs(path, **options):
    return {op.name: op for file in load_specs([path], **options) for op in file.ops}


CATALOGUE = _specs(ROOT / "specs", catalogue=False)
USER_OPS = _specs(USER_FILE)
SPECS = CATALOGUE | USER_OPS


def draw(name, shape, axes=(-1,)):
    """The inputs, with weights for a loss, and the options."""
    spec, rng = SPECS[name], np.random.default_rng(7)
    has_rows = spec.axis is not None
    options = sample_arguments(spec, shape, axes if has_rows else (), rng)
    inputs = {each.name: options.pop(each.name) for each in spec.inputs}
    if has_rows:
        options["axis"] = axes
    if spec.loss:
        examples = np.zeros(shape).sum(axes) if spec.result_level.name == "ROW" else np.zeros(shape)
        inputs["weights"] = rng.uniform(0.5, 2, examples.shape)
    return inputs, options


def differentiable(name):
    spec = SPECS[name]
    return (*spec.gradients, *["weights"] * spec.loss)
