square:
  doc: "`x` times itself."
  inputs: {x: numeric}
  forward: x * x
  grad:
    x: dout * 2 * x
  names: {nd4j: square, tensorflow: Square}
  examples:
    - {x: [-3, 0.5], out: [9, 0.25]}

sqrt:
  doc: The square root.
  inputs:
    x: {dtype: numeric, sample: [0.1, 4]}
  forward: sqrt(x)
  grad:
    x: dout / (2 * out)
  names: {nd4j: sqrt, tensorflow: Sqrt, onnx: Sqrt}
  examples:
    - {x: [0, 9], out: [0, 3]}

rsqrt:
  doc: One over the square root.
  inputs:
    x: {dtype: numeric, sample: [0.1, 4]}
  forward: 1 / sqrt(x)
  grad:
    x: dout * (-0.5 * out / x)
  names: {nd4j: rsqrt, tensorflow: Rsqrt}
  examples:
    - {x: [4, 0.25], out: [0.5, 2]}

reciprocal:
  doc: One over `x`.
  inputs:
    x: {dtype: numeric, sample: [0.25, 3]}
  forward: 1 / x
  grad:
    x: -dout * out * out
  names: {nd4j: Reciprocal, tensorflow: Reciprocal, onnx: Reciprocal}
  examples:
    - {x: [4, -0.5], out: [0.25, -2]}

power:
  doc: "`x` to the power `y`."
  inputs:
    x: {dtype: numeric, sample: [0.25, 3]}
    y: numeric
  let:
    # y - 1 would round away the digits of a small y, or the parity of a huge one.
    divides: 0 < abs(x) < inf and (abs(y) < 0.5 or abs(y) > 1e7)
    slope: weigh(x ** where(divides, y, y - 1), y / where(divides, x, 1))
    is_flat_in_x: y == 0 and not divides
    # isnan(out) would cost the gradient a second power. The slope shows a NaN in y by itself.
    is_undefined: (isnan(x) and y != 0) or (-inf < x < 0 and floor(y) < y)
    is_flat_in_y: (x == 0 and y >= 0) or (x == inf and y < 0)
  forward: x ** y
  grad:
    x: dout * where(is_undefined, nan, where(is_flat_in_x, 0, slope))
    y: dout * where(is_flat_in_y, 0, out * log(x))
  hess:
    x: where(y == 0 or y == 1, 0, weigh(x ** (y - 2), y * (y - 1)))
    y: where(is_flat_in_y, 0, out * log(x) ** 2)
  names: {nd4j: Pow, tensorflow: Pow, onnx: Pow}
  examples:
    - {x: [2, -3, 9, 0], y: [3, 2, 0.5, 0], out: [8, 9, 3, 1]}
