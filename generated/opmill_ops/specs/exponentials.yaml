exp:
  doc: The exponential.
  inputs: {x: numeric}
  forward: exp(x)
  grad:
    x: dout * out
  names: {nd4j: exp, tensorflow: Exp, onnx: Exp}
  examples:
    - {x: [0, 1], out: [1, 2.718281828459045]}

expm1:
  doc: "`exp(x) - 1`, accurate near 0."
  inputs: {x: numeric}
  forward: expm1(x)
  grad:
    x: dout * exp(x)
  names: {nd4j: expm1, tensorflow: Expm1}
  examples:
    - {x: [1e-20, 1], out: [1e-20, 1.718281828459045]}

log:
  doc: The natural logarithm.
  inputs:
    x: {dtype: numeric, sample: [0.1, 4]}
  forward: log(x)
  grad:
    x: dout / x
  names: {nd4j: log, tensorflow: Log, onnx: Log}
  examples:
    - {x: [1, 2], out: [0, 0.6931471805599453]}

log1p:
  doc: "`log(1 + x)`, accurate near 0."
  inputs:
    x: {dtype: numeric, sample: [-0.9, 3]}
  forward: log1p(x)
  grad:
    x: dout / (1 + x)
  names: {nd4j: log1p, tensorflow: Log1p}
  examples:
    - {x: [1e-20, 1], out: [1e-20, 0.6931471805599453]}

logaddexp:
  doc: "`log(exp(x) + exp(y))`, without overflow."
  inputs: {x: numeric, y: numeric}
  let:
    # Equal infinities are 0 apart.
    gap: where(x == y and isinf(x), 0, x - y)
  forward: maximum(x, y) + log1p(exp(-abs(gap)))
  grad:
    x: dout * sigmoid(gap)
    y: dout * sigmoid(-gap)
  examples:
    - {x: [0, 1000], y: 0, out: [0.6931471805599453, 1000]}

xlogy:
  doc: "`x * log(y)`, and 0 where `x` is 0, unless `y` is NaN."
  inputs:
    x: numeric
    y: {dtype: numeric, sample: [0.1, 4]}
  let:
    vanishes: x == 0 and (y <= 0 or y == inf)
  forward: where(vanishes, 0, x * log(y))
  grad:
    x: dout * where(x == 0 and y <= 0, 0, log(y))
    y: dout * where(vanishes, 0, x / y)
  names: {tensorflow: Xlogy}
  examples:
    - {x: [0, 3], y: [0, 2], out: [0, 2.0794415416798357]}

tanh:
  doc: The hyperbolic tangent.
  inputs: {x: numeric}
  let:
    # 1 - out ** 2 would round to 0 in the tails.
    odds: exp(-2 * abs(x))
    slope: 4 * odds / (1 + odds) ** 2
  forward: tanh(x)
  grad:
    x: dout * slope
  hess:
    x: -2 * out * slope
  names: {nd4j: tanh, tensorflow: Tanh, onnx: Tanh}
  examples:
    - {x: [0, 1], out: [0, 0.7615941559557649]}
