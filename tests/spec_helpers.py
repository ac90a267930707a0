"""Loads specs from text, for the generator's tests."""

import tempfile
from pathlib import Path

import mpmath as mp
import numpy as np

from opmill_codegen.algebra.graph import Level, walk
from opmill_codegen.checking.frame import frame_of
from opmill_codegen.lowering.kernels import kernels_of
from opmill_codegen.lowering.layout import layouts_of
from opmill_codegen.spec.loader import load_specs

CATALOGUE = Path(__file__).parents[1] / "specs"


def load_file(text, *, catalogue=False):
    with tempfile.TemporaryDirectory(prefix="my specs ") as folder:
        path = Path(folder, "ops.yaml")
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        (file,) = load_specs([path], catalogue=catalogue)
    return file


def load_text(text, *, catalogue=False):
    return {op.name: op for op in load_file(text, catalogue=catalogue).ops}


def op_text(forward, *lines, inputs="{x: float}", name="f"):
    return "\n  ".join([f"{name}:", f"inputs: {inputs}", f"forward: {forward}", *lines]) + "\n"


def load_op(forward, *lines, catalogue=False, **options):
    return load_text(op_text(forward, *lines, **options), catalogue=catalogue)["f"]


def kernel_of(op, name):
    (kernel,) = [kernel for kernel in kernels_of(op) if kernel.name == name]
    return kernel


def sweeps_of(op):
    return sum(stage.level is Level.ELEMENT for stage in layouts_of(op)[0].stages)


def value_at(op, node, dout=1.0, **arguments):
    frame = frame_of(op, arguments, "default").having({"dout": np.asarray(dout, float)})
    return frame.evaluate(node, op.inputs[0].node.level)


def count(kind, *roots):
    return sum(node.kind == kind for node in walk(roots))


def exact_derivatives(forward, names, points, order, digits):
    """By `x`, from the text of a formula."""
    with mp.workdps(digits):
        return [
            float(mp.diff(lambda x: eval(forward, {**names, "x": x}), mp.mpf(at), order))
            for at in points
        ]


def assert_matches_mpmath(op, forward, functions, points, digits):
    """The value, the gradient and the Hessian of an op of `x`, against the text of its formula."""
    formulas = (op.forward, op.gradients["x"].formula, op.hessians["x"].formula)
    for order, formula in enumerate(formulas):
        exact = exact_derivatives(forward, functions, points, order, digits)
        np.testing.assert_allclose(value_at(op, formula, x=points), exact, rtol=1e-13, atol=1e-305)
