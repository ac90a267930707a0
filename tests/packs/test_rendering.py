"""What a spec file's Cython module holds."""

import re

from opmill_codegen.rendering.kernels import KernelModule
from spec_helpers import load_file, op_text


def test_stages_that_read_alike_share_one_function():
    bodies = {"first": "sum(x * x)", "same": "sum(x * x)", "other": "max(x * x)"}
    text = "\n".join(op_text(body, "axis: all", name=name) for name, body in bodies.items())
    code, _, layouts = KernelModule(load_file(text)).text.partition("LAYOUTS = ")
    defined = set(re.findall(r"cdef api void (\w+)", code))
    assert defined == set(re.findall(r'"function": "(\w+)"', layouts))
    assert {name.partition("_")[0] for name in defined} == {"first", "other"}
