# `odds` are those of the less likely class. They cannot overflow, and they keep the tails exact.
# Their `abs` hides the curvature at 0, so each `hess` is written out.

sigmoid:
  doc: The logistic function, `1 / (1 + exp(-x))`.
  inputs: {x: float}
  let:
    odds: exp(-abs(x))
    slope: odds / (1 + odds) ** 2
  forward: where(x < 0, odds, 1) / (1 + odds)
  grad:
    x: dout * slope
  hess:
    x: -slope * tanh(x / 2)
  names: {nd4j: sigmoid, tensorflow: Sigmoid, onnx: Sigmoid}
  examples:
    - {x: [0, -21], out: [0.5, 7.582560422162384e-10]}

softplus:
  doc: "`log(1 + exp(x))`, a smooth `relu`."
  inputs: {x: float}
  let:
    odds: exp(-abs(x))
  forward: maximum(x, 0) + log1p(odds)
  grad:
    x: dout * sigmoid(x)
  hess:
    x: odds / (1 + odds) ** 2
  names: {nd4j: softplus, tensorflow: Softplus, onnx: Softplus}
  examples:
    - {x: [0, 750], out: [0.6931471805599453, 750]}

log_sigmoid:
  doc: The logarithm of `sigmoid`, accurate in both tails.
  inputs: {x: float}
  let:
    odds: exp(-abs(x))
  forward: minimum(x, 0) - log1p(odds)
  grad:
    x: dout * sigmoid(-x)
  hess:
    x: -odds / (1 + odds) ** 2
  names: {nd4j: logsigmoid}
  examples:
    - {x: [0, -750], out: [-0.6931471805599453, -750]}

softsign:
  doc: "`x / (1 + abs(x))`."
  inputs: {x: float}
  let:
    shrink: 1 / (1 + abs(x))
  forward: where(isinf(x), sign(x), x / (1 + abs(x)))
  grad:
    x: dout * shrink * shrink
  hess:
    x: -2 * sign(x) * shrink ** 3
  names: {nd4j: softsign, tensorflow: Softsign, onnx: Softsign}
  examples:
    - {x: [-3, 1], out: [-0.75, 0.5]}
