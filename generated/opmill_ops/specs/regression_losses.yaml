absolute_difference:
  doc: The absolute error.
  loss: true
  inputs:
    labels: numeric
    predictions: float
  let:
    error: predictions - labels
  forward: abs(error)
  grad:
    predictions: weigh(sign(error), dout)
    labels: -weigh(sign(error), dout)
  names: {nd4j: absolute_difference_loss}
  examples:
    - {labels: [1, 2], predictions: [2, -1], out: 2}

mean_squared_error:
  doc: The squared error.
  loss: true
  inputs:
    labels: numeric
    predictions: float
  let:
    error: predictions - labels
  forward: error * error
  grad:
    predictions: dout * 2 * error
    labels: -dout * 2 * error
  names: {nd4j: mean_sqerr_loss}
  examples:
    - {labels: [1, 2], predictions: [2, -1], out: 5}
    - {labels: [1, 2], predictions: [2, -1], weights: [3, 0], out: 3}

huber_loss:
  doc: Quadratic within `delta` of the label, linear beyond it.
  loss: true
  inputs:
    labels: numeric
    predictions: float
  attrs:
    delta: {default: 1.0, check: delta > 0}
  let:
    error: predictions - labels
    slope: clip(error, -delta, delta)
  forward: slope * (error - slope / 2)
  grad:
    predictions: dout * slope
    labels: -dout * slope
  names: {nd4j: huber_loss}
  examples:
    - {labels: [0, 0], predictions: [0.5, -3], reduction: none, out: [0.125, 2.5]}

l2_loss:
  doc: Half the square, the usual penalty on weights.
  loss: true
  reduction: sum
  inputs:
    x: float
  forward: x * x / 2
  grad:
    x: dout * x
  names: {nd4j: l2_loss, tensorflow: L2Loss}
  examples:
    - {x: [3, -4], out: 12.5}
