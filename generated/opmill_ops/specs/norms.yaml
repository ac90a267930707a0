norm1:
  doc: The sum of the absolute values.
  inputs:
    x: numeric
  axis: all
  forward: sum(abs(x))
  grad:
    x: dout * sign(x)
  names: {nd4j: reduce_norm1, onnx: ReduceL1}
  examples:
    - {x: [3, -4], out: 7}

norm2:
  doc: The Euclidean norm.
  inputs:
    x: numeric
  axis: all
  forward: sqrt(sum(x * x))
  grad:
    x: dout * _divided(x, out, 1)
  names: {nd4j: reduce_norm2, onnx: ReduceL2}
  examples:
    - {x: [3, 4], out: 5}

squared_norm:
  doc: The sum of the squares.
  inputs:
    x: numeric
  axis: all
  forward: sum(x * x)
  grad:
    x: 2 * dout * x
  names: {nd4j: reduce_sqnorm, onnx: ReduceSumSquare}
  examples:
    - {x: [3, 4], out: 25}

norm_max:
  doc: The largest absolute value. Ties share the gradient evenly.
  inputs:
    x: numeric
  axis: all
  forward: maximum(max(abs(x)), 0)
  grad:
    x: dout * copysign(_share(abs(x) == out) * (out != 0), x)
  names: {nd4j: reduce_normmax}
  examples:
    - {x: [3, -4], out: 4}

norm_p:
  doc: The p-norm, sum(|x| ** p) ** (1 / p). With p = inf it is `norm_max`.
  inputs:
    x: numeric
  attrs:
    p: {check: p >= 1}
  axis: all
  let:
    # No wider type holds every power, so the largest element is factored out.
    top: norm_max(x)
    total: where(top == 0, 1, sum(where(isinf(x), 1, abs(x) / top) ** p))
    # Its reciprocal could underflow unnoticed, and a small power would magnify the loss.
    shortfall: where(isinf(x) or x == 0, 1, top / abs(x))
  forward: top * total ** (1 / p)
  grad:
    x: dout * (sign(x) * shortfall ** (1 - p) * total ** (1 / p - 1))
  examples:
    - {x: [3, -4, 5], p: 3, out: 6}
