"""Seeded random losses, with broadcasting, per-row inputs, nested reductions and calls."""

import random

HELPERS = """\
smooth_ramp:
  inputs: {x: float}
  forward: maximum(x, 0) + log1p(exp(-abs(x)))
  grad: {x: dout * exp(x - out)}
shares:
  inputs: {x: float}
  axis: -1
  forward: exp(x - max(x)) / sum(exp(x - max(x)))
  grad: {x: out * (dout - sum(dout * out))}
"""

_POINTWISE = (
    "({0} + {1})",
    "({0} - {1})",
    "({0} * {1})",
    "({0} / (2 + sin({1})))",
    "(1.5 + cos({0})) ** tanh({1})",
    "tanh({0}) ** 3",
    "exp(sin({0}))",
    "expm1(cos({0}))",
    "log(1 + abs({0}))",
    "log1p({0} ** 2)",
    "sqrt(1 + {0} ** 2)",
    "erf({0})",
    "erfc({0})",
    "lgamma(2 + tanh({0}))",
    "digamma(2 + sin({0}))",
    "maximum({0}, {1} - 0.3)",
    "minimum({0}, 0.7)",
    "clip({0}, -0.9, 1.1)",
    "where(y > 0, {0}, {1})",
    "weigh({0}, {1})",
    "smooth_ramp({0})",
)
_ROWWISE = (
    "sum({0})",
    "mean({0})",
    "max({0})",
    "min({0})",
    "prod(1 + sin({0}) / 2)",
    "shares({0})",
)


def random_op(seed):
    """The text of one op, named `random_<seed>`. It may call the ops in `HELPERS`."""
    rng = random.Random(seed)
    has_rows = seed % 3 != 0
    leaves = ["x", "x", "x", "y", "k", *(["r"] if has_rows else [])]

    def grow(depth):
        if depth == 0:
            return rng.choice(leaves)
        form = rng.choice(_ROWWISE if has_rows and rng.random() < 0.35 else _POINTWISE)
        return form.format(grow(depth - 1), grow(rng.randrange(depth)))

    forward = f"{grow(3)} * sin(x + {grow(2)})"
    lines = ["loss: true", "attrs: {k: 0.6}", "inputs:", "  x: float"]
    lines.append("  y: {dtype: float, broadcast: true}")
    if has_rows:
        lines += ["  r: {dtype: float, per: row}", "axis: -1"]
        forward = f"sum({forward})" if seed % 3 == 1 else forward
    return "\n  ".join([f"random_{seed}:", *lines, f"forward: {forward}"]) + "\n"


def random_pack(seeds):
    return HELPERS + "".join(map(random_op, seeds))
