var:
  doc: The variance, with `ddof` taken from the divisor.
  inputs:
    x: numeric
  attrs:
    ddof: 0
  axis: all
  let:
    freedom: maximum(row_size - ddof, 0)
  forward: _scatter(x) / freedom
  grad:
    x: dout * (_deviation(x) * (2 / freedom))
  names: {nd4j: reduce_variance}
  examples:
    - {x: [1, 2, 6], ddof: 1, out: 7}

std:
  doc: The standard deviation, the root of `var`. A constant row has gradient 0.
  inputs:
    x: numeric
  attrs:
    ddof: 0
  axis: all
  let:
    freedom: maximum(row_size - ddof, 0)
    divisor: where(out == 0, inf, sqrt(_tamed_scatter(x) * freedom))
  forward: sqrt(var(x, ddof=ddof))
  grad:
    x: dout * (_centred(x) / divisor)
  names: {nd4j: reduce_stdev}
  examples:
    - {x: [1, 5], out: 2}

layer_norm:
  doc: A row brought to mean 0 and variance 1, then scaled and shifted.
  inputs:
    x: float
    scale: {dtype: float, default: 1}
    bias: {dtype: float, default: 0}
  attrs:
    epsilon: {default: 1e-5, check: epsilon >= 0}
  axis: -1
  let:
    variance: _tamed_scatter(x) / row_size + where(_is_wild(x), 0, epsilon)
    inverse: where(variance == 0, 0, 1 / sqrt(variance))
    standard: _centred(x) * inverse
    pull: dout * scale
    # mean(pull * standard), a sweep sooner.
    overlap: (mean(pull * _rough(x)) - mean(pull) * mean(_rough(x))) * inverse
  forward: standard * scale + bias
  grad:
    x: (pull - mean(pull) - overlap * standard) * where(_is_wild(x), 0, inverse)
    scale: dout * standard
    bias: dout
  names: {nd4j: layer_norm, onnx: LayerNormalization}
  examples:
    - {x: [1, 5], scale: [2, 3], bias: [10, 20], epsilon: 0, out: [8, 23]}

_is_wild:
  doc: Whether a row has an infinity. It is then tamed, or shrunk until all else in it is 0.
  inputs: {x: float}
  axis: -1
  # Squares would be an instruction less, but their underflow would widen ordinary data.
  forward: rare(sum(abs(x)) == inf)

_rough:
  doc: The tamed row less its rounded mean, which leaves it a small mean of its own.
  inputs: {x: float}
  axis: -1
  forward: where(_is_wild(x), copysign(isinf(x), x), x - mean(x))

_centred:
  doc: The tamed row less its exact mean.
  inputs: {x: float}
  axis: -1
  let:
    rough: _rough(x)
    residue: mean(rough)
  forward: rough - residue

_tamed_scatter:
  doc: sum(_centred(x) ** 2), a sweep sooner.
  inputs: {x: float}
  axis: -1
  let:
    rough: _rough(x)
  forward: maximum(sum(rough * rough) - weigh(sum(rough), mean(rough)), 0)

_scatter:
  doc: The sum of the squared deviations from the mean, exactly 0 for a constant row.
  inputs: {x: float}
  axis: -1
  forward: where(max(x) == min(x), 0, _tamed_scatter(x) * where(_is_wild(x), inf, 1))

_deviation:
  doc: x - mean(x).
  inputs: {x: float}
  axis: -1
  forward: weigh(_centred(x), where(_is_wild(x), inf, 1))
