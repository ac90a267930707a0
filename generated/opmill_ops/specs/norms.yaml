norm2:
  doc: The Euclidean norm.
  inputs:
    x: numeric
  axis: all
  forward: sqrt(sum(x * x))
  grad:
    x: dout * where(out == 0, 0, where(isinf(x) and out == inf, sign(x), x / out))
  names: {nd4j: reduce_norm2, onnx: ReduceL2}
  examples:
    - {x: [3, 4], out: 5}

norm_max:
  doc: The largest absolute value.
  inputs:
    x: numeric
  axis: all
  let:
    is_top: abs(x) == out
  forward: maximum(max(abs(x)), 0)
  grad:
    x: where(is_top, sign(x), 0) * (dout / sum(is_top))
  names: {nd4j: reduce_normmax}
  examples:
    - {x: [3, -4], out: 4}
