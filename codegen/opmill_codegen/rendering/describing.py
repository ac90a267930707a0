"""An op in words, for its docstring, the reference page and `opmill show`."""

from __future__ import annotations

from opmill_codegen.algebra.graph import Level
from opmill_codegen.model import Input, OpSpec

Parameter = tuple[str, str] | tuple[str, str, object]
"""A name, a type in `opmill._generated`, and the default if there is one."""

_FRAMEWORKS = {"nd4j": "ND4J", "tensorflow": "TensorFlow", "onnx": "ONNX"}


def parameters_of(op: OpSpec) -> list[Parameter]:
    parameters = [_parameter(spec.name, "ArrayLike", _typed_default(spec)) for spec in op.inputs]
    if op.loss:
        parameters.append(("weights", "ArrayLike | None", None))
    parameters.append(("*", ""))
    parameters += [_parameter(attr.name, "Real", attr.default) for attr in op.attrs]
    if op.axis is not None:
        parameters.append(("axis", "Axis", None if op.axis == "all" else op.axis))
    if op.result_level is Level.ROW:
        parameters.append(("keepdims", "Flag", False))
    if op.loss:
        parameters.append(("reduction", "Reduction", op.reduction))
    return [*parameters, ("out", "Array | None", None)]


def _typed_default(spec: Input) -> float | None:
    """The default must pass the input's own dtype check."""
    if spec.default is None:
        return None
    python_type: type[float] = {"integer": int, "bool": bool}.get(spec.dtype, float)
    return python_type(spec.default)


def _parameter(name: str, kind: str, default: float | None) -> Parameter:
    return (name, kind) if default is None else (name, kind, default)


def call_of(op: OpSpec) -> str:
    shown = [f"{p[0]}={p[2]!r}" if len(p) == 3 else p[0] for p in parameters_of(op)]
    return f"{op.name}({', '.join(shown)})"


def one_line(text: str) -> str:
    return " ".join(text.split())


def formula_lines(op: OpSpec) -> list[str]:
    formulas = {**op.written_lets, "loss" if op.loss else "out": op.written_forward}
    return [f"{name} = {one_line(text)}" for name, text in formulas.items()]


def fact_lines(op: OpSpec) -> list[str]:
    facts = [f"Inputs: {', '.join(map(_input_words, op.inputs))}."]
    if op.checks:
        facts.append(f"Needs: {'; '.join(one_line(check.text) for check in op.checks)}.")
    if op.names:
        others = [f"{name} ({_FRAMEWORKS[framework]})" for framework, name in op.names.items()]
        facts.append(f"Also known as: {', '.join(others)}.")
    return facts


def _input_words(spec: Input) -> str:
    traits = {
        spec.dtype: True,
        f"rank {spec.rank}": spec.rank is not None,
        "one per row": spec.per_row,
        "broadcast": spec.broadcast,
    }
    return f"{spec.name} ({', '.join(trait for trait, holds in traits.items() if holds)})"


def docstring_of(op: OpSpec) -> str:
    formulas = "\n".join(f"    {line}" for line in formula_lines(op))
    return "\n\n".join(
        [op.doc.strip() or f"The op {op.name}.", formulas, "\n".join(fact_lines(op))]
    )
