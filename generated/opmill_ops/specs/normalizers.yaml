normalize:
  doc: A row scaled to unit Euclidean norm. A zero row stays zero, and has gradient 0.
  inputs:
    x: float
  axis: -1
  let:
    length: norm2(x)
  forward: _divided(x, length, 1)
  grad:
    x: (dout - sum(dout * out) * out) / where(length == 0, inf, length)
  names: {onnx: LpNormalization}
  examples:
    - {x: [[3, 4], [0, 0]], out: [[0.6, 0.8], [0, 0]]}

rms_norm:
  doc: A row divided by its root mean square, then scaled.
  inputs:
    x: float
    scale: {dtype: float, default: 1}
  attrs:
    epsilon: {default: 1e-5, check: epsilon >= 0}
  axis: -1
  let:
    size: sqrt(mean(x * x) + epsilon)
    standard: _divided(x, size, sqrt(row_size))
    pull: dout * scale
  forward: standard * scale
  grad:
    x: (pull - mean(pull * standard) * standard) / where(size == 0, inf, size)
    scale: dout * standard
  names: {nd4j: rms_norm, onnx: RMSNormalization}
  examples:
    - {x: [1, 7], scale: [5, 10], epsilon: 0, out: [1, 14]}

clip_by_norm:
  doc: A row scaled down, where need be, to a Euclidean norm of `max_norm`.
  inputs:
    x: float
  attrs:
    max_norm: {check: max_norm >= 0}
  axis: -1
  let:
    length: norm2(x)
    excess: where(length <= max_norm, 1, length / max_norm)
    unit: normalize(x)
  forward: _divided(x, excess, max_norm)
  grad:
    x: where(length <= max_norm, dout, (dout - sum(dout * unit) * unit) / excess)
  names: {nd4j: clipbynorm}
  examples:
    - {x: [[6, 8], [1, 2]], max_norm: 5, out: [[3, 4], [1, 2]]}

_divided:
  doc: >
    x / divisor, for a divisor that grows with the row's norm. A zero row stays zero, and
    infinite elements share a norm of `limit` evenly.
  inputs:
    x: float
    divisor: {dtype: float, per: row}
    limit: {dtype: float, per: row}
  axis: -1
  let:
    is_infinite: rare(sum(x * x) == inf) and isinf(x)
    share: limit / sqrt(sum(isinf(x)))
  forward: where(is_infinite, copysign(share, x), x / where(divisor == 0, inf, divisor))
