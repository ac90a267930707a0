"""The keys and choices of the spec format, as JSON Schema. The loader checks against these."""

from __future__ import annotations

import copy
import keyword
from typing import Any, get_args

from opmill_codegen.model import DtypeClass

Schema = dict[str, Any]

FORMAT_VERSION = 1
MAX_RANK = 64
DTYPE_CLASSES: tuple[DtypeClass, ...] = get_args(DtypeClass)
NAMED_AXES = ("all", "non_batch")
DEFAULT_REDUCTION = "mean_by_nonzero_weight_count"
LOSS_REDUCTIONS = ("none", "sum", "mean", "mean_by_weight", DEFAULT_REDUCTION)
OP_NAME_PATTERN = "^_?[A-Za-z][A-Za-z0-9_]{0,99}$"
NUMBER_PATTERN = r"^[-+]?(([0-9][0-9_]*\.?[0-9_]*|\.[0-9]+)([eE][-+]?[0-9]+)?|\.?(inf|Inf|INF))$"
RESERVED_NAMES = (
    *("out", "dout", "axis", "keepdims", "weights", "reduction", "wrt"),
    *("row_size", "row_index", "pi", "inf"),
)


def _record(properties: Schema, *required: str) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def _named(value: Schema) -> Schema:
    forbidden = [*RESERVED_NAMES, *keyword.kwlist]
    names = {"not": {"enum": forbidden}}
    return {"type": ["object", "null"], "propertyNames": names, "additionalProperties": value}


def _about(description: str, schema: Schema) -> Schema:
    return {"description": description, **schema}


_TEXT = {"type": "string"}
_FLAG = {"type": "boolean"}
_FORMULA = {"type": ["string", "number", "boolean"]}
_CHECKS = {"anyOf": [_FORMULA, {"type": "array", "items": _FORMULA}]}
_DERIVATIVES = _named({"anyOf": [_FORMULA, {"type": "null"}]})
# Some YAML readers take 1e-7 and inf for text.
_NUMBER = {"anyOf": [{"type": "number"}, {"type": "string", "pattern": NUMBER_PATTERN}]}
_DTYPE = {"enum": list(DTYPE_CLASSES)}
_RANGE = {"type": "array", "items": _NUMBER, "minItems": 2, "maxItems": 2}

INPUT = _record(
    {
        "dtype": _about("The dtypes that the input takes.", _DTYPE),
        "rank": _about(
            "Its number of axes.", {"type": "integer", "minimum": 0, "maximum": MAX_RANK}
        ),
        "per": _about("One value for each row, such as a class index.", {"enum": ["row"]}),
        "default": _about("Makes the input optional.", {"anyOf": [_NUMBER, _FLAG]}),
        "broadcast": _about("In a loss, lets the input's shape differ from the others'.", _FLAG),
        "check": _about("A condition on the values.", _CHECKS),
        "sample": _about("The range that tests draw from.", _RANGE),
    },
    "dtype",
)
ATTR = _record(
    {
        "default": _about("Without it, the attr is required.", _NUMBER),
        "check": _about("A condition on the value.", _CHECKS),
    }
)
NAMES = _record(dict.fromkeys(("nd4j", "tensorflow", "onnx"), _TEXT))
OP = _record(
    {
        "doc": _about("The docstring.", {"type": ["string", "null"]}),
        "inputs": _about(
            "The arrays, in call order.",
            {**_named({"anyOf": [_DTYPE, INPUT]}), "type": "object", "minProperties": 1},
        ),
        "attrs": _about(
            "Real-number options.", _named({"anyOf": [_NUMBER, ATTR, {"type": "null"}]})
        ),
        "axis": _about(
            "The default axes of the reductions.",
            {"anyOf": [{"type": "integer"}, {"enum": list(NAMED_AXES)}]},
        ),
        "check": _about("A condition on the call as a whole.", _CHECKS),
        "loss": _about("Adds `weights` and `reduction`.", _FLAG),
        "reduction": _about("A loss's default reduction.", {"enum": list(LOSS_REDUCTIONS)}),
        "let": _about("Named sub-expressions, in order.", _named(_FORMULA)),
        "forward": _about("The formula. For a loss, that of one unweighted example.", _FORMULA),
        "grad": _about(
            "Each input's gradient, in terms of `dout`; null for none. Left out, it is derived.",
            _DERIVATIVES,
        ),
        "hess": _about(
            "The diagonal of the second derivative, with no `dout`; null for none.", _DERIVATIVES
        ),
        "names": _about("The op's name in other frameworks.", NAMES),
        "examples": _about(
            "Known inputs, options and `out`, which become tests.",
            {"type": ["array", "null"], "items": {"type": "object", "required": ["out"]}},
        ),
    },
    "inputs",
    "forward",
)
FILE = _record(
    {
        "$format": _about("The version of the spec format.", {"const": FORMAT_VERSION}),
        "$schema": _about("Where an editor finds this schema.", _TEXT),
    }
)


def json_schema() -> Schema:
    return copy.deepcopy(
        {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": "opmill spec file",
            **FILE,
            "propertyNames": {"not": {"enum": keyword.kwlist}},
            "patternProperties": {OP_NAME_PATTERN: OP},
        }
    )
