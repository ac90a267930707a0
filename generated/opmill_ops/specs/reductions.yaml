sum:
  doc: The sum. Its error does not grow with the row's length.
  inputs:
    x: numeric
  axis: all
  forward: sum(x)
  grad:
    x: dout
  names: {nd4j: reduce_sum, tensorflow: Sum, onnx: ReduceSum}
  examples:
    - {x: [1, 2, 4], out: 7}

mean:
  doc: The arithmetic mean.
  inputs:
    x: numeric
  axis: all
  forward: mean(x)
  grad:
    x: dout / row_size
  names: {nd4j: reduce_mean, tensorflow: Mean, onnx: ReduceMean}
  examples:
    - {x: [1, 2, 6], out: 3}

prod:
  doc: The product.
  inputs:
    x: numeric
  axis: all
  let:
    # A zero or an infinity settles a product, however far the other factors take it.
    settles: x == 0 or isinf(x)
    verdict: prod(where(settles, x, sign(x)))
    # The same for the product of the other elements.
    other_zeros: sum(x == 0) > (x == 0)
    other_infinities: sum(isinf(x)) > isinf(x)
    other_signs: prod(where(x == 0, 1, sign(x))) * where(x == 0, 1, sign(x))
    factor: where(settles, where(x < 0, -1, 1), x)
  forward: where(abs(verdict) == 1, prod(x), verdict)
  grad:
    x: >
      dout * where(other_zeros or other_infinities,
                   other_signs * where(other_zeros, 0, 1) * where(other_infinities, inf, 1),
                   prod(factor) / factor)
  names: {nd4j: reduce_prod, tensorflow: Prod, onnx: ReduceProd}
  examples:
    - {x: [2, 3, 4], out: 24}

max:
  doc: The largest element. Ties share the gradient evenly.
  inputs:
    x: numeric
  axis: all
  check: row_size > 0
  forward: max(x)
  grad:
    x: dout * _share(x == out)
  names: {nd4j: reduce_max, tensorflow: Max, onnx: ReduceMax}
  examples:
    - {x: [3, -4, 1], out: 3}

min:
  doc: The smallest element. Ties share the gradient evenly.
  inputs:
    x: numeric
  axis: all
  check: row_size > 0
  forward: min(x)
  grad:
    x: dout * _share(x == out)
  names: {nd4j: reduce_min, tensorflow: Min, onnx: ReduceMin}
  examples:
    - {x: [3, -4, 1], out: -4}

_share:
  doc: 1, divided evenly among the winners. A row with a NaN has none, and gets NaN throughout.
  inputs: {wins: bool}
  axis: all
  forward: wins * (1 / sum(wins))
