vecdot:
  doc: The dot product of each pair of rows.
  inputs:
    x: numeric
    y: numeric
  axis: -1
  forward: sum(x * y)
  grad:
    x: dout * y
    y: dout * x
  names: {nd4j: dot}
  examples:
    - {x: [1, 2], y: [3, 4], out: 11}

cosine_similarity:
  doc: The cosine of the angle between rows. Against a zero row it is 0, with gradient 0.
  inputs:
    x: numeric
    y: numeric
  axis: -1
  let:
    unit_x: normalize(x)
    unit_y: normalize(y)
    is_infinite: rare(sum(x * x) == inf or sum(y * y) == inf)
    cosine: where(is_infinite, _cosine(_bearing(x), _bearing(y)), _cosine(x, y))
  forward: clip(cosine, -1, 1)
  grad:
    x: dout * ((unit_y - cosine * unit_x) / where(norm2(x) == 0, inf, norm2(x)))
    y: dout * ((unit_x - cosine * unit_y) / where(norm2(y) == 0, inf, norm2(y)))
  names: {nd4j: cosinesimilarity}
  examples:
    - {x: [3, 4], y: [4, 3], out: 0.96}

euclidean_distance:
  doc: The Euclidean norm of x - y.
  inputs:
    x: numeric
    y: numeric
  axis: -1
  forward: norm2(x - y)
  grad:
    x: dout * normalize(x - y)
    y: -dout * normalize(x - y)
  names: {nd4j: euclidean}
  examples:
    - {x: [4, 6], y: [1, 2], out: 5}

manhattan_distance:
  doc: The sum of the absolute values of x - y.
  inputs:
    x: numeric
    y: numeric
  axis: -1
  forward: norm1(x - y)
  grad:
    x: dout * sign(x - y)
    y: -dout * sign(x - y)
  names: {nd4j: manhattan}
  examples:
    - {x: [4, 6], y: [1, 2], out: 7}

_cosine:
  doc: The cosine of the angle between finite rows.
  inputs: {x: float, y: float}
  axis: -1
  let:
    lengths: norm2(x) * norm2(y)
  forward: sum(x * y) / where(lengths == 0, inf, lengths)

_bearing:
  doc: A finite row that points the same way. Infinite elements count as equally large.
  inputs: {x: float}
  axis: -1
  forward: where(sum(x * x) == inf, copysign(isinf(x), x), x)
