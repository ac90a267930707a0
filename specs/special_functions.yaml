sin:
  doc: The sine of an angle in radians.
  inputs: {x: numeric}
  forward: sin(x)
  grad:
    x: dout * cos(x)
  names: {nd4j: sin, tensorflow: Sin, onnx: Sin}
  examples:
    - {x: [0, 1], out: [0, 0.8414709848078965]}

cos:
  doc: The cosine of an angle in radians.
  inputs: {x: numeric}
  forward: cos(x)
  grad:
    x: -dout * sin(x)
  names: {nd4j: cos, tensorflow: Cos, onnx: Cos}
  examples:
    - {x: [0, 1], out: [1, 0.5403023058681398]}

erf:
  doc: The error function.
  inputs: {x: numeric}
  let:
    slope: 2 / sqrt(pi) * exp(-(x * x))
  forward: erf(x)
  grad:
    x: dout * slope
  hess:
    x: -2 * weigh(slope, x)
  names: {nd4j: erf, tensorflow: Erf, onnx: Erf}
  examples:
    - {x: [0, 1], out: [0, 0.8427007929497149]}

erfc:
  doc: "`1 - erf(x)`, accurate for large `x`."
  inputs: {x: numeric}
  let:
    slope: -2 / sqrt(pi) * exp(-(x * x))
  forward: erfc(x)
  grad:
    x: dout * slope
  hess:
    x: -2 * weigh(slope, x)
  names: {nd4j: erfc, tensorflow: Erfc}
  examples:
    - {x: [0, 5], out: [1, 1.537459794428035e-12]}

log_ndtr:
  doc: The logarithm of the standard normal distribution function, accurate in both tails.
  inputs: {x: numeric}
  let:
    size: abs(x)
    exponent: -0.5 * (x * x)
    # The probability beyond `size`, with and without its exponential factor.
    scaled_tail: 0.5 * erfcx(size * sqrt(0.5))
    tail: scaled_tail * exp(exponent)
    slope: where(x < 0, 1, exp(exponent)) / (sqrt(2 * pi) * where(x < 0, scaled_tail, 1 - tail))
    # Below -2, x + slope would cancel. It is excess / size, and excess is a rational function of v:
    # a minimax fit for 0 <= v <= 1 / 4, by Remez's exchange.
    v: 1 / maximum(x * x, 4)
    top: >
      1 + v * (79.4122912494344 + v * (2383.77603100558 + v * (34588.485288892065 +
      v * (257931.34412415323 + v * (973213.7401040486 + v * (1712861.1560096864 +
      v * (1171485.3224017033 + v * 198637.17797440288)))))))
    bottom: >
      1 + v * (81.41229124943402 + v * (2536.600613504937 + v * (38921.56360316411 +
      v * (315726.97481221193 + v * (1353845.410845484 + v * (2906716.248331339 +
      v * (2754926.629969819 + v * (874026.0257132193 + v * 39068.38402817644))))))))
    excess: top / bottom
  forward: where(x < 0, log(scaled_tail) + exponent, log1p(-tail))
  grad:
    x: dout * slope
  hess:
    x: -where(x < -2, excess * (1 + v * excess), weigh(slope, x + slope))
  examples:
    - {x: [0, -40], out: [-0.6931471805599453, -804.6084420137538]}

lgamma:
  doc: The logarithm of the absolute value of the gamma function.
  inputs:
    x: {dtype: numeric, sample: [0.2, 6]}
  forward: where(x == -inf, inf, lgamma(x))
  grad:
    x: dout * digamma(x)
  names: {nd4j: lgamma, tensorflow: Lgamma}
  examples:
    - {x: [1, 5], out: [0, 3.1780538303479458]}

digamma:
  doc: The derivative of `lgamma`.
  inputs:
    x: {dtype: numeric, sample: [0.2, 6]}
  forward: digamma(x)
  grad:
    x: dout * trigamma(x)
  names: {nd4j: digamma, tensorflow: Digamma}
  examples:
    - {x: [1, 2], out: [-0.5772156649015329, 0.42278433509846713]}
