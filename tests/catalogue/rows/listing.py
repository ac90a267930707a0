"""The catalogue's ops that have rows, and the options that the tests give them."""

import math

from opmill_codegen.spec.loader import load_specs
from spec_helpers import CATALOGUE

SPECS = {
    op.name: op
    for file in load_specs([CATALOGUE], catalogue=False)
    for op in file.ops
    if op.axis is not None
}

_OPTIONS = {
    "var": [{}, {"ddof": 1}],
    "std": [{}, {"ddof": 1}],
    "norm_p": [{"p": p} for p in (1, 1.125, 3, 400, math.inf)],
    "layer_norm": [{"epsilon": 1e-5}, {"epsilon": 0}],
    "rms_norm": [{"epsilon": 1e-5}, {"epsilon": 0}],
    "clip_by_norm": [{"max_norm": 2}],
    "softmax_cross_entropy": [{}, {"label_smoothing": 0.25}],
}

VARIANTS = [(name, options) for name in SPECS for options in _OPTIONS.get(name, [{}])]


def title(value):
    """A test's id, for either half of a variant."""
    if isinstance(value, dict):
        return ",".join(f"{key}={number}" for key, number in value.items()) or "defaults"
    return None


def required_options(name):
    return next(options for each, options in VARIANTS if each == name)
