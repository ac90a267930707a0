# `heaviside` and `sign` pass a NaN on to the gradient, which a comparison would not.

relu:
  doc: "`x` where it is positive, and 0 elsewhere. Its gradient at 0 is 0."
  inputs: {x: float}
  forward: where(x <= 0, 0, x)
  grad:
    x: weigh(heaviside(x, 0), dout)
  names: {nd4j: relu, tensorflow: Relu, onnx: Relu}
  examples:
    - {x: [-2, 0, 3], out: [0, 0, 3]}

relu6:
  doc: "`x` held between 0 and 6. Its gradient at either bound is 0."
  inputs:
    x: {dtype: float, sample: [-3, 9]}
  forward: clip(x, 0, 6)
  grad:
    x: weigh(heaviside(minimum(x, 6 - x), 0), dout)
  names: {nd4j: relu6, tensorflow: Relu6}
  examples:
    - {x: [-2, 3, 8], out: [0, 3, 6]}

hard_tanh:
  doc: "`x` held between -1 and 1. Its gradient at either bound is 0."
  inputs: {x: float}
  forward: clip(x, -1, 1)
  grad:
    x: weigh(heaviside(1 - abs(x), 0), dout)
  names: {nd4j: hardtanh}
  examples:
    - {x: [-2, 0.5, 3], out: [-1, 0.5, 1]}

leaky_relu:
  doc: "`x` where it is positive, and `alpha * x` elsewhere."
  inputs: {x: float}
  attrs:
    alpha: {default: 0.01, check: isfinite(alpha)}
  forward: where(x <= 0, weigh(alpha, x), x)
  grad:
    x: weigh(where(x <= 0, alpha, sign(x)), dout)
  names: {nd4j: leakyrelu, tensorflow: LeakyRelu, onnx: LeakyRelu}
  examples:
    - {x: [-2, 3], out: [-0.02, 3]}
    - {x: [-2, 3], alpha: 0.5, out: [-1, 3]}

elu:
  doc: "`x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere."
  inputs: {x: float}
  attrs:
    alpha: {default: 1.0, check: isfinite(alpha)}
  let:
    left_slope: alpha * exp(-abs(x))
  forward: where(x > 0, x, alpha * expm1(-abs(x)))
  grad:
    x: dout * where(x > 0, 1, left_slope)
  hess:
    x: where(x > 0, 0, left_slope)
  names: {nd4j: elu, tensorflow: Elu, onnx: Elu}
  examples:
    - {x: [-1, 3], alpha: 2, out: [-1.2642411176571153, 3]}

selu:
  doc: The scaled `elu` that keeps a layer's mean at 0 and its variance at 1.
  inputs: {x: float}
  let:
    scale: 1.0507009873554805
    alpha: 1.6732632423543772
    left_slope: scale * alpha * exp(-abs(x))
  forward: where(x > 0, scale * x, scale * alpha * expm1(-abs(x)))
  grad:
    x: dout * where(x > 0, scale, left_slope)
  hess:
    x: where(x > 0, 0, left_slope)
  names: {nd4j: selu, tensorflow: Selu, onnx: Selu}
  examples:
    - {x: [-1, 1], out: [-1.1113307378125625, 1.0507009873554805]}
