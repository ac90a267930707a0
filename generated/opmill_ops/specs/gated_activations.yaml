# Each is `x` times a gate that rises from 0 to 1. `weigh` gives the limits, where 0 meets inf.

gelu:
  doc: "`x` times the standard normal distribution function of `x`."
  inputs: {x: float}
  let:
    bell: exp(-0.5 * (x * x))
    # The slope at -abs(x). With `erfcx`, its two terms share one `exp`.
    left_slope: weigh(bell, 0.5 * erfcx(sqrt(0.5) * abs(x)) - sqrt(0.5 / pi) * abs(x))
  forward: weigh(ndtr(x), x)
  grad:
    x: dout * where(x < 0, left_slope, 1 - left_slope)
  hess:
    x: weigh(bell, (2 - x * x) * sqrt(0.5 / pi))
  names: {onnx: Gelu}
  examples:
    - {x: [-1, 0, 1], out: [-0.15865525393145707, 0, 0.8413447460685429]}

gelu_tanh:
  doc: The approximation of `gelu` by `x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2`.
  inputs: {x: float}
  let:
    linear: sqrt(8 / pi)
    cubic: 0.044715 * linear
    logit: x * (linear + cubic * (x * x))
    logit_slope: linear + 3 * cubic * (x * x)
    gate: sigmoid(logit)
    odds: exp(-abs(logit))
    spread: odds / (1 + odds) ** 2
  forward: weigh(gate, x)
  grad:
    x: dout * (gate + weigh(spread, x * logit_slope))
  hess:
    x: weigh(spread, 4 * logit_slope - 2 * linear - x * tanh(logit / 2) * logit_slope ** 2)
  names: {nd4j: precise_gelu}
  examples:
    - {x: [-1, 0, 1], out: [-0.15880800939172324, 0, 0.8411919906082768]}

silu:
  doc: "`x * sigmoid(x)`, also called swish."
  inputs: {x: float}
  let:
    gate: sigmoid(x)
    odds: exp(-abs(x))
    spread: odds / (1 + odds) ** 2
  forward: weigh(gate, x)
  grad:
    x: dout * (gate + weigh(spread, x))
  hess:
    x: weigh(spread, 2 - x * tanh(x / 2))
  names: {nd4j: swish, onnx: Swish}
  examples:
    - {x: [-1, 0, 1], out: [-0.2689414213699951, 0, 0.7310585786300049]}

mish:
  doc: "`x * tanh(softplus(x))`."
  inputs: {x: float}
  let:
    # exp(x) is up / down, and the gate is a ratio of quadratics in it.
    odds: exp(-abs(x))
    up: where(x < 0, odds, 1)
    down: where(x < 0, 1, odds)
    rise: up * (up + 2 * down)
    total: rise + 2 * down * down
    gate: rise / total
    gate_slope: 4 * up * (1 + odds) * (down / total) ** 2
  forward: weigh(gate, x)
  grad:
    x: dout * (gate + weigh(gate_slope, x))
  hess:
    x: weigh(gate_slope, 2 + x * (down - 2 * gate * up) / (1 + odds))
  names: {nd4j: mish, onnx: Mish}
  examples:
    - {x: [-1, 0, 1], out: [-0.30340146137410895, 0, 0.8650983882673103]}
